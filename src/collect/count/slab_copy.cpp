#include "collect/count/slab_copy.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"

namespace tally {

SlabCopy::SlabCopy(const SharedSession& session, uint32_t extent) {
  const auto start = static_cast<off_t>(extent * recording::extent_size);
  const off_t end = start + static_cast<off_t>(recording::extent_size);
  struct Run {
    off_t first, end;
  };
  std::vector<Run> runs;
  for (off_t next = lseek(session.file(), start, SEEK_DATA); next >= 0 && next < end;) {
    runs.push_back({next, std::min(end, lseek(session.file(), next, SEEK_HOLE))});
    next = lseek(session.file(), runs.back().end, SEEK_DATA);
  }
  // The open calls, at the end, are then read right before their arcs.
  if (!runs.empty()) std::reverse(runs.begin() + 1, runs.end());
  for (const Run& run : runs) {
    const auto size = static_cast<size_t>(run.end - run.first);
    char* copy = runs_.emplace_back(std::make_unique_for_overwrite<char[]>(size)).get();
    if (pread(session.file(), copy, size, run.first) != static_cast<ssize_t>(size))
      fail_with_errno("shared memory", "read");
    for (size_t offset = 0; offset < size; offset += page_size) {
      const uint64_t page = (run.first - start + offset) / page_size;
      auto& group = groups_[page / group_size];
      if (!group) group = std::make_unique<PageGroup>();
      (*group)[page % group_size] = copy + offset;
    }
  }
}

}  // namespace tally
