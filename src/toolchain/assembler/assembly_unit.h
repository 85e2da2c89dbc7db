#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "symbols/line_rule.h"

namespace tally {

// What the rewriter needs to know of an instruction beside its Step. Inline assembly counts as one.
struct InstructionText {
  enum class Flags : uint8_t { untouched, read, overwritten };

  const char* start = nullptr;  // of its line
  std::string_view callee;      // of a direct call
  Flags flags = Flags::untouched;
  bool is_frame_setup = false;  // endbr64, push %rbp or mov %rsp, %rbp
  bool is_marker = false;       // endbr64, which must stay first at its label
  bool is_table_target = false;
  bool is_entered_from_afar = false;  // by an exception, or by a jump from another function
};

// A place that stands for a line to which the compiler gave no instruction.
struct LineMark {
  uint32_t step = 0;  // that follows the mark
  SourcePoint point;
  uint32_t inlined_copy = 0;
  bool is_before_labels = false;  // so that only the step before it leads there
};

struct FunctionText {
  std::vector<InstructionText> instructions;  // one for each step
  std::vector<LineMark> marks;
  bool uses_r11 = false;
  bool is_global = false;    // so that the linker may put another in its place
  bool is_resolver = false;  // of an ifunc
};

// One translation unit as a compiler wrote it. It points into the text.
struct AssemblyUnit {
  std::map<uint32_t, std::string> files;  // by the numbers in SourcePoint
  std::string main_source;
  std::vector<FunctionSteps> functions;
  std::vector<FunctionText> texts;  // one for each function
  bool is_from_compiler = false;
  bool is_from_clang = false;
  bool is_intel_syntax = false;
};

AssemblyUnit parse_assembly(std::string_view text);

}  // namespace tally
