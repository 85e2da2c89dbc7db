#pragma once

// What the costs of all threads refer to: calling contexts, regions, and the bytes of the code.

#include <memory>

#include "collect/count/place_set.h"

namespace tally {

class SharedNames {
public:
  static constexpr uint32_t none = UINT32_MAX;
  // As a context's function: all the callees that found no room in the tree.
  static constexpr Place folded = 1;

  struct Context {
    uint32_t caller;
    Place function;
  };

  SharedNames();
  ~SharedNames();

  // A caller's or parent's number is below its children's.
  uint32_t context(uint32_t caller, Place function);
  uint32_t region(uint32_t parent, const std::string& name);
  const std::vector<Context>& contexts() const { return contexts_; }
  const Table<Region>& regions() const { return regions_; }

  void add_code(Place start, std::string_view bytes);
  // Calls `visit` with each run of code, in order.
  void for_each_code(const std::function<void(Place, std::string_view)>& visit) const;

private:
  struct CodePage {
    std::array<char, 4096> bytes;
    std::array<uint64_t, 64> known{};
  };
  struct ContextIndex;

  std::vector<Context> contexts_;
  std::unique_ptr<ContextIndex> context_index_;
  Table<Region> regions_;
  std::map<std::pair<uint32_t, std::string>, uint32_t> region_index_;
  PlacePages<CodePage> code_;
};

}  // namespace tally
