#pragma once

// Which of the program's memory holds code, and from what file. Needs the EngineLock.

#include <span>

#include "engine/support/session_link.h"

namespace tally::engine {

struct CodeRegion {
  uint64_t start = 0;
  uint64_t end = 0;
  const recording::FileTable* file = nullptr;  // null for generated code
  uint64_t bias = 0;                           // run-time minus link-time addresses
  bool is_executable = false;
  bool is_writable = false;
  bool is_shared = false;

  bool contains(uint64_t address) const { return start <= address && address < end; }
  // Its bytes may change without a system call.
  bool is_volatile() const { return is_writable || is_shared; }
  // Any change to it drops all its translations, so one may rely on the code of another.
  bool is_settled() const { return file != nullptr && !is_volatile(); }

  recording::CodeAddress locate(uint64_t address) const {
    return {address - bias, file != nullptr ? file->module : 0};
  }
  bool is_plt(uint64_t address) const;
};

// The executable region around an address. The pointer lasts until the map changes.
const CodeRegion* find_code(uint64_t address);
// Those that overlap a range, executable or not.
std::span<const CodeRegion> regions_within(uint64_t start, uint64_t end);
// How far the translator may read from the region on.
uint64_t readable_end(const CodeRegion& region);
recording::CodeAddress locate(uint64_t address);

// The stretch around an address that belongs to one function, or to none that is known.
struct FunctionBounds {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t entry = 0;  // 0 if unknown, as in generated code
  uint8_t flags = 0;   // of its CodePart
  bool is_called = false;
  bool passes_on = false;
  const heap::Hook* hook = nullptr;  // of an allocator, if accesses are charged to data

  bool contains(uint64_t address) const { return start <= address && address < end; }
};
FunctionBounds function_bounds(uint64_t address);
recording::CodeRole role_of(uint64_t address);
// Whether a jump there is a tail call.
bool is_function_entry(uint64_t address);

// Each of these first calls `changed` for the ranges whose translations no longer hold.
using CodeChanged = void (*)(uint64_t start, uint64_t end);
void remove_code(uint64_t start, uint64_t end, CodeChanged changed);
void protect_code(uint64_t start, uint64_t end, int protection, CodeChanged changed);
// The range must be free of code. A mapping that is neither executable nor shared needs no entry.
void add_code(uint64_t start, uint64_t end, int protection, bool is_shared);
void put_path_of(int file, recording::Mailbox& mailbox);
// Asks tally about the file. `path` is for a file that has no descriptor.
void add_file_code(uint64_t start, uint64_t end, int protection, bool is_shared, int file,
                   uint64_t offset, const char* path = nullptr);
void move_code(uint64_t from, uint64_t old_size, uint64_t to, uint64_t new_size, bool keeps_old,
               CodeChanged changed);

}  // namespace tally::engine
