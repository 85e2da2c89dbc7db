#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "symbols/lines/steps.h"

namespace tally {

// What the rewriter needs to know of an instruction beside its Step. Inline assembly counts as one.
struct InstructionText {
  enum class Flags : uint8_t { untouched, read, overwritten };

  const char* start = nullptr;  // of its line
  Flags flags = Flags::untouched;
  bool is_frame_setup = false;  // endbr64, push %rbp or mov %rsp, %rbp
  bool is_endbr = false;        // it must stay first at its label
};

struct FunctionText {
  std::vector<InstructionText> instructions;  // by Step::instruction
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
