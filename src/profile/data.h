#pragma once

// The part of a profile that says which data the accesses and misses were of.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "profile/code.h"
#include "profile/run.h"

namespace tally {

using DataTypeId = Id<struct DataType>;
using DataObjectId = Id<struct DataObject>;

// Members that share a byte, as those of a union or of bit fields do, are one, named "a|b".
struct DataMember {
  std::string name;
  std::string type_name;
  uint64_t offset = 0;
  uint64_t size = 0;  // 0 for a flexible array
  uint32_t line = 0;
  bool operator==(const DataMember&) const = default;
};

// A structure or class, with the members of its bases. They are sorted and disjoint.
struct DataType {
  std::string name;
  uint64_t size = 0;
  FileId file;
  uint32_t line = 0;
  std::vector<DataMember> members;
  bool operator==(const DataType&) const = default;
};

enum class DataKind : uint8_t { other, stack, variable, heap, file };

struct AllocatingCall {
  LocationId location;
  bool operator==(const AllocatingCall&) const = default;
};

// A variable, a mapped file, all the stacks, or the blocks that one chain of calls allocated.
struct DataObject {
  DataKind kind = DataKind::other;
  // A file's is its path. Blocks have that of the pointer that took them, if it is known.
  std::string name;
  std::string type_name;  // of an element, if it is an array; empty if unknown
  ModuleId module;        // of a variable
  FileId file;
  uint32_t line = 0;
  uint64_t size = 0;    // of the variable, or of the largest block
  uint64_t stride = 0;  // without a type: the usual distance between accesses, or 0
  // The innermost first, out to the user's. Those within system libraries are left out.
  std::vector<AllocatingCall> calls;
  bool operator==(const DataObject&) const = default;
};

// The events that are charged to data.
inline constexpr std::array data_event_names = {
    "data_reads",     "data_writes",     "d1_read_misses", "d1_write_misses",
    "ll_read_misses", "ll_write_misses", "false_sharing",  "true_sharing"};

// What one instruction did to one part of an object. For each event these add up to its total.
struct DataCost {
  static constexpr uint64_t any_offset = UINT64_MAX;

  LocationId location;
  ThreadId thread;
  DataObjectId object;
  // With a type, the offset is that of a member or a hole. Without, it is within the object's
  // stride, or within the object if that is 0.
  DataTypeId type;
  uint64_t offset = any_offset;

  uint64_t reads = 0;
  uint64_t writes = 0;
  uint64_t d1_read_misses = 0;
  uint64_t d1_write_misses = 0;
  uint64_t ll_read_misses = 0;
  uint64_t ll_write_misses = 0;
  uint64_t false_sharing = 0;
  uint64_t true_sharing = 0;
  // Of the lines that it brought into D1, and what any access used of them while they were there.
  uint64_t fetched_bytes = 0;
  uint64_t used_bytes = 0;
  bool operator==(const DataCost&) const = default;

  // In the order of `data_event_names`, and then the bytes.
  static constexpr std::array figures = {&DataCost::reads,          &DataCost::writes,
                                         &DataCost::d1_read_misses, &DataCost::d1_write_misses,
                                         &DataCost::ll_read_misses, &DataCost::ll_write_misses,
                                         &DataCost::false_sharing,  &DataCost::true_sharing,
                                         &DataCost::fetched_bytes,  &DataCost::used_bytes};

  void add(const DataCost& other) {
    for (const auto figure : figures) this->*figure += other.*figure;
  }
};

// How often an access had to take a cache line back from another thread, which had written it.
// Both are described as in a DataCost.
struct LineTransfer {
  LocationId location;
  ThreadId thread;
  DataObjectId object;
  DataTypeId type;
  uint64_t offset = DataCost::any_offset;
  bool is_write = false;

  LocationId writer_location;
  ThreadId writer_thread;
  DataObjectId writer_object;
  DataTypeId writer_type;
  uint64_t writer_offset = DataCost::any_offset;

  uint64_t false_sharing = 0;
  uint64_t true_sharing = 0;
  bool operator==(const LineTransfer&) const = default;
};

}  // namespace tally
