#include "engine/code/code_map.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "engine/support/containers.h"
#include "engine/thread.h"

namespace tally::engine {

using namespace recording;

namespace {

// Sorted and disjoint. A region stays when it is no longer executable, to keep its identity.
StableArray<CodeRegion, 1 << 18> regions;
HashMap<uint64_t, const FileTable*> file_tables;  // by extent

CodeRegion* first_ending_after(uint64_t address) {
  return std::partition_point(regions.begin(), regions.end(),
                              [&](const CodeRegion& region) { return region.end <= address; });
}

void insert_region(const CodeRegion& region) {
  const size_t index = first_ending_after(region.start) - regions.begin();
  regions.extend();
  std::copy_backward(regions.begin() + index, regions.end() - 1, regions.end());
  regions[index] = region;
}

void split_at(uint64_t address) {
  CodeRegion* region = first_ending_after(address);
  if (region == regions.end() || region->start >= address) return;
  CodeRegion upper = *region;
  upper.start = region->end = address;
  insert_region(upper);
}

void announce(uint64_t start, uint64_t end, CodeChanged changed) {
  for (const CodeRegion& region : regions_within(start, end)) {
    if (!region.is_executable) continue;
    if (region.is_settled()) {
      changed(region.start, region.end);
    } else {
      changed(std::max(start, region.start), std::min(end, region.end));
    }
  }
}

void set_protection(CodeRegion& region, int protection) {
  region.is_executable = (protection & PROT_EXEC) != 0;
  region.is_writable = (protection & PROT_WRITE) != 0;
}

const FileTable* map_file_table(uint32_t extent, size_t size) {
  if (const FileTable* known = file_tables.find(extent)) return known;
  return file_tables[extent] = reinterpret_cast<FileTable*>(map_extent(extent, size));
}

}  // namespace

bool CodeRegion::is_plt(uint64_t address) const {
  if (file == nullptr) return false;
  for (const FileTable::Range& range : file->stubs) {
    if (range.end == 0) break;
    if (range.start <= address - bias && address - bias < range.end) return true;
  }
  return false;
}

const CodeRegion* find_code(uint64_t address) {
  const CodeRegion* region = first_ending_after(address);
  return region != regions.end() && region->contains(address) && region->is_executable ? region
                                                                                       : nullptr;
}

std::span<const CodeRegion> regions_within(uint64_t start, uint64_t end) {
  CodeRegion* const first = first_ending_after(start);
  return {first, std::partition_point(first, regions.end(), [&](const CodeRegion& region) {
            return region.start < end;
          })};
}

uint64_t readable_end(const CodeRegion& region) {
  const CodeRegion* next = &region + 1;
  return next != regions.end() && next->start == region.end && next->is_executable ? next->end
                                                                                   : region.end;
}

CodeAddress locate(uint64_t address) {
  const CodeRegion* region = find_code(address);
  return region != nullptr ? region->locate(address) : CodeAddress{address};
}

FunctionBounds function_bounds(uint64_t address) {
  const CodeRegion* region = find_code(address);
  if (region == nullptr) return {};
  FunctionBounds gap{region->start, region->end};
  if (region->file == nullptr) return gap;
  const CodePart* first = region->file->parts();
  const CodePart* last = first + region->file->part_count;
  const CodePart* after = std::partition_point(
      first, last, [&](const CodePart& part) { return part.start <= address - region->bias; });
  if (after != last) gap.end = std::min(gap.end, after->start + region->bias);
  if (after == first) return gap;
  const CodePart& part = after[-1];
  const uint64_t start = part.start + region->bias;
  if (address - start >= part.size) return {std::max(gap.start, start + part.size), gap.end};
  return {start,
          start + part.size,
          start + part.entry_distance,
          static_cast<uint8_t>(part.flags),
          part.is_called != 0,
          part.passes_on != 0,
          part.hook != 0 ? &region->file->hooks[part.hook] : nullptr};
}

CodeRole role_of(uint64_t address) {
  const CodeRegion* region = find_code(address);
  if (region != nullptr && region->file != nullptr && region->file->is_system_library)
    return CodeRole::system;
  return function_bounds(address).passes_on ? CodeRole::passes_on : CodeRole::own;
}

bool is_function_entry(uint64_t address) {
  const FunctionBounds bounds = function_bounds(address);
  return bounds.is_called && bounds.start == address;
}

void remove_code(uint64_t start, uint64_t end, CodeChanged changed) {
  announce(start, end, changed);
  split_at(start);
  split_at(end);
  CodeRegion* first = first_ending_after(start);
  CodeRegion* after = first_ending_after(end);
  if (first != after) regions.resize_down(std::copy(after, regions.end(), first) - regions.begin());
}

void protect_code(uint64_t start, uint64_t end, int protection, CodeChanged changed) {
  announce(start, end, changed);
  split_at(start);
  split_at(end);
  for (uint64_t address = start; address < end;) {
    CodeRegion* region = first_ending_after(address);
    if (region != regions.end() && region->start == address) {
      set_protection(*region, protection);
      address = region->end;
    } else {
      const uint64_t gap_end = region != regions.end() ? std::min(region->start, end) : end;
      add_code(address, gap_end, protection, false);
      address = gap_end;
    }
  }
}

void add_code(uint64_t start, uint64_t end, int protection, bool is_shared) {
  CodeRegion region{.start = start, .end = end, .is_shared = is_shared};
  set_protection(region, protection);
  if (region.is_executable || is_shared) insert_region(region);
}

void put_path_of(int file, Mailbox& mailbox) {
  Text link;
  link << "/proc/thread-self/fd/" << file;
  const int64_t size =
      system_call(SYS_readlink, link.c_str(), mailbox.text, sizeof mailbox.text - 1);
  mailbox.text[std::max<int64_t>(size, 0)] = '\0';
}

void add_file_code(uint64_t start, uint64_t end, int protection, bool is_shared, int file,
                   uint64_t offset, const char* path) {
  Mailbox& mailbox = current_thread().slab().mailbox;
  if (path != nullptr) {
    copy_text(mailbox.text, sizeof mailbox.text, path);
  } else {
    put_path_of(file, mailbox);
  }
  mailbox.numbers[0] = file;
  mailbox.numbers[1] = offset;
  CodeRegion region{.start = start, .end = end, .is_shared = is_shared};
  set_protection(region, protection);
  if (ask(mailbox, Request::describe_file) && mailbox.numbers[0] != 0) {
    region.file = map_file_table(mailbox.numbers[0], mailbox.numbers[2]);
    if (region.file != nullptr) region.bias = start - mailbox.numbers[1];
  }
  insert_region(region);
}

void move_code(uint64_t from, uint64_t old_size, uint64_t to, uint64_t new_size, bool keeps_old,
               CodeChanged changed) {
  const CodeRegion* source = first_ending_after(from);
  const bool is_known = source != regions.end() && source->contains(from);
  CodeRegion moved = is_known ? *source : CodeRegion{};
  if (!keeps_old) remove_code(from, from + old_size, changed);
  remove_code(to, to + new_size, changed);
  if (!is_known) return;
  moved.start = to;
  moved.end = to + new_size;
  if (moved.file != nullptr) moved.bias += to - from;
  insert_region(moved);
}

}  // namespace tally::engine
