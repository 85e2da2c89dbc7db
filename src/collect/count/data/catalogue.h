#pragma once

// The objects that a run's accesses are charged to. It answers the engine's questions about them.

#include <map>
#include <memory>
#include <set>

#include "collect/count/data/block_types.h"
#include "collect/count/log_index.h"
#include "collect/count/shared_session.h"
#include "recording/data_layout.h"

namespace tally {

class DataCatalogue {
public:
  struct Object {
    DataKind kind = DataKind::other;
    std::string name;  // a variable's is its symbol
    uint32_t module = 0;
    uint64_t address = 0;  // 0 if it is thread-local
    uint64_t size = 0;
    const dwarf::Type* type = nullptr;
    std::string path;
    uint32_t line = 0;
    std::vector<Place> calls;
  };
  // A member or a hole.
  struct Field {
    const dwarf::Type* type = nullptr;
    uint64_t offset = 0;
  };

  explicit DataCatalogue(const SharedSession& session);
  ~DataCatalogue();

  // Fills in the table's part about data, and returns its variables.
  std::vector<recording::data::Variable> add_module(uint32_t number, const std::string& path,
                                                    const ElfFile& file,
                                                    std::span<recording::CodePart> parts,
                                                    recording::FileTable& table);

  void name_file(recording::Mailbox& mailbox);
  void name_blocks(recording::Mailbox& mailbox, const LogIndex& log);
  void describe_object(const recording::Mailbox& mailbox);

  // These bear the numbers that a stray write by the program may leave.
  const Object& object(uint32_t number) const {
    return objects_[number < objects_.size() ? number : recording::data::other];
  }
  Field field(uint32_t part) const { return part < fields_.size() ? fields_[part] : Field{}; }
  bool is_strided(uint32_t object) const;
  uint64_t size_of(uint32_t object) const;
  bool has_debug_information(uint32_t module) const;
  const std::string& path_of(uint32_t module) const;
  bool knows_allocator() const { return knows_allocator_; }
  // Whether no table has run out of room.
  bool is_complete() const { return (session_->problems & recording::data_tables_full) == 0; }
  const std::set<std::string>& warnings() const { return warnings_; }

private:
  struct Module;
  struct Layout {
    uint32_t first_part = 0;
    uint32_t part_count = 0;
  };

  uint32_t add(Object object, recording::data::Form form);
  uint32_t object_of_file(const std::string& path);
  // Does nothing if the module has no debug information, or once that has proved damaged.
  void with_types(uint32_t module, const std::function<void(Module&)>& work);
  BlockType type_of_blocks(const std::vector<Place>& calls, uint64_t size);
  std::string_view symbol_at(Place code) const;
  void settle_form(uint32_t object);
  recording::data::Part part_for(const dwarf::Type& type, uint64_t start, bool may_extend);
  Layout layout_of(const dwarf::Type& type);

  const SharedSession& session_;
  Mapped<recording::data::Catalogue> shared_;
  std::map<uint32_t, std::unique_ptr<Module>> modules_;
  std::deque<Object> objects_;
  std::vector<Field> fields_{1};  // by part
  std::map<const dwarf::Type*, Layout> layouts_;
  std::map<std::string, uint32_t> files_;
  std::map<std::vector<Place>, recording::data::BlockObjects> blocks_;
  // The entries of operator new. What it makes may be of a class derived from the pointer's.
  std::set<Place> single_makers_;
  bool knows_allocator_ = false;
  std::set<std::string> warnings_;
};

}  // namespace tally
