#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "processor/assembly.h"
#include "symbols/lines/steps.h"

namespace tally {

// What the rewriter needs to know of an instruction beside its Step. Inline assembly counts as one.
struct InstructionText {
  const char* start = nullptr;  // of its line
  processor::FlagUse flags = processor::FlagUse::untouched;
  bool is_frame_setup = false;
  bool must_follow_label = false;
};

struct FunctionText {
  std::vector<InstructionText> instructions;  // by Step::instruction
  bool uses_base_register = false;
  bool is_global = false;    // so that the linker may put another in its place
  bool is_resolver = false;  // of an ifunc; a static program runs it before it sets up its thread
};

// One translation unit as a compiler wrote it. It points into the text.
struct AssemblyUnit {
  std::map<uint32_t, std::string> files;  // by the numbers in SourcePoint
  std::string main_source;
  std::vector<FunctionSteps> functions;
  std::vector<FunctionText> texts;  // one for each function
  bool is_from_compiler = false;
  bool is_from_clang = false;
  bool has_changed_syntax = false;
};

AssemblyUnit parse_assembly(std::string_view text);

}  // namespace tally
