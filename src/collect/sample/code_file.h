#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "base/file.h"
#include "collect/sample/past_run.h"
#include "profile/markers.h"
#include "symbols/elf_file.h"
#include "symbols/memory_map.h"
#include "unwind/frame_rule.h"

namespace tally {

// A binary that sampled processes have mapped, with what it takes to unwind through it. Addresses
// are link-time addresses. It is held open, and read rather than mapped, because the program may
// delete or overwrite it at any time.
class CodeFile {
public:
  static constexpr std::string_view unreadable_prefix = "[unreadable ";

  // Code of which nothing but a name is known.
  explicit CodeFile(std::string name) : path_(std::move(name)) {}
  CodeFile(std::string path, ElfFile headers, Descriptor file);

  const std::string& path() const { return path_; }
  const std::string& build_id() const { return build_id_; }
  bool is_held() const { return !!file_; }
  bool is_generated() const { return path_ == generated_module; }
  // This very file as it is now, unless it has been overwritten with another build.
  std::optional<ElfFile> reopen() const;

  bool is_unreadable() const { return path_.starts_with(unreadable_prefix); }

  uint64_t address_of_offset(uint64_t offset) const;
  bool is_entry_point(uint64_t address) const;
  // Whether it lies in one of the segments, those of zeros included.
  bool is_loaded(uint64_t address) const;
  // Fewer than `size` bytes where the file has no more.
  std::string bytes_at(uint64_t address, size_t size) const;
  // Null without CFI.
  const unwind::FrameRule* rule_at(uint64_t address);
  std::optional<processor::FrameShape> inferred_frame(uint64_t address);
  // The 8 bytes that end at the address.
  std::optional<uint64_t> code_before(uint64_t address);

private:
  struct Frames {
    std::string bytes;
    std::string header;
    std::vector<unwind::IndexEntry> index;
    unwind::FrameTable table;

    void build_index();
  };

  std::string bytes_in_file(uint64_t offset, size_t size) const;
  std::unique_ptr<Frames> read_eh_frame() const;
  std::unique_ptr<Frames> read_debug_frame() const;
  std::optional<unwind::FrameRule> find_rule(uint64_t address);

  std::string path_;
  std::string build_id_;
  std::optional<ElfFile> headers_;
  std::optional<ElfSection> eh_frame_section_;
  std::optional<ElfSection> debug_frame_section_;
  Descriptor file_;
  std::unique_ptr<Frames> eh_frame_;
  std::unique_ptr<Frames> debug_frame_;
  std::unordered_map<uint64_t, std::optional<unwind::FrameRule>> rules_;
  std::unordered_map<uint64_t, std::optional<processor::FrameShape>> inferred_frames_;
  std::unordered_map<uint64_t, std::optional<uint64_t>> code_before_;
};

// Opens each binary once, however many processes map it.
class CodeFiles {
public:
  // Never another file that has since taken the path: that gives code with only a name.
  CodeFile& open(pid_t process, const MappedCode& mapping);
  CodeFile& open(const PastRun& past, const MappedCode& mapping);

  CodeFile& generated() { return named(std::string(generated_module)); }

private:
  CodeFile& named(const std::string& name);
  CodeFile& unreadable(const MappedCode& mapping);
  CodeFile* open_as(const std::string& candidate, const MappedCode& mapping);

  using Identity = std::tuple<std::string, dev_t, ino_t, time_t, long>;
  std::map<Identity, std::unique_ptr<CodeFile>> opened_;
  std::map<std::string, std::unique_ptr<CodeFile>> named_;
};

}  // namespace tally
