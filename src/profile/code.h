#pragma once

// The part of a profile that says what and where the code is.

#include <cstdint>
#include <string>
#include <vector>

#include "processor/machine.h"
#include "profile/ids.h"

namespace tally {

using ModuleId = Id<struct Module>;
using FileId = Id<struct SourceFile>;
using FunctionId = Id<struct Function>;
using PositionId = Id<struct Position>;
using LocationId = Id<struct Location>;

struct CodeRange {
  uint64_t address = 0;
  std::string bytes;
  bool operator==(const CodeRange&) const = default;
};

// An executable, a shared library, or pseudo-file such as "[vdso]", "[kernel]" or "[generated]".
// Addresses in a module are link-time addresses, as objdump shows them.
struct Module {
  std::string path;
  std::string build_id;         // lower-case hex; empty if unknown
  std::vector<CodeRange> code;  // the machine code that ran, sorted and disjoint
  processor::Machine machine = processor::Machine::x86_64;  // of `code`
  bool operator==(const Module&) const = default;
};

struct SourceFile {
  std::string path;
  uint64_t hash = 0;  // of the contents at the time of the run; 0 if unknown
  bool operator==(const SourceFile&) const = default;
};

// Another function with the very same code, because the compiler or the linker folded the two.
struct FunctionAlias {
  std::string name;
  std::string symbol;
  bool operator==(const FunctionAlias&) const = default;
};

// A function of the binary, or one that exists only inlined (then `size` is 0).
struct Function {
  std::string name;    // short and readable; "module+0xOFFSET" in stripped code
  std::string symbol;  // as the linker knows it; empty if unknown
  ModuleId module;
  FileId file;
  uint32_t line = 0;     // of its declaration
  uint64_t address = 0;  // of its entry
  uint64_t size = 0;
  std::vector<FunctionAlias> aliases;  // the costs and calls are those of all together
  bool operator==(const Function&) const = default;
};

// A place in the source of `function`. In inlined code `inlined_at` is the place of the call, and
// that chain ends in the function of the binary. Its id is below this position's own.
struct Position {
  FunctionId function;
  FileId file;
  uint32_t line = 0;
  uint32_t discriminator = 0;
  PositionId inlined_at;
  bool operator==(const Position&) const = default;
};

// Something that has a cost: an instruction or, where addresses are unknown, a line or a function.
// After symbolizing, every location has a function.
struct Location {
  ModuleId module;
  uint64_t address = 0;  // 0 if unknown; in a caller's frame, an address inside the call
  FunctionId function;   // the function of the binary, never an inlined one
  PositionId position;   // the innermost one; none without line information
  bool operator==(const Location&) const = default;
};

}  // namespace tally
