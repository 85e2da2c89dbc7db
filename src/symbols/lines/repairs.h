#pragma once

// Line tables of unoptimised code mislead in a few known ways. Each function here puts one right:
// it moves steps to their true line, or adds a mark for a line that has no instruction. Where the
// true line cannot be told, a step is left with none.

#include "symbols/lines/source_peek.h"
#include "symbols/lines/steps.h"

namespace tally {

// In coroutine_repairs.cpp, from the code alone.
void repair_coroutine(FunctionSteps& function);

// In condition_repairs.cpp.
void move_gcc_tests_to_operands(SourcePeek& source, FunctionSteps& function);
void forget_clang_tests_at_operators(SourcePeek& source, FunctionSteps& function);

// In jump_repairs.cpp.
void mark_handlers(SourcePeek& source, FunctionSteps& function);
void mark_final_breaks(SourcePeek& source, FunctionSteps& function);
void mark_endless_loops(SourcePeek& source, FunctionSteps& function);
void forget_code_after_jumps(FunctionSteps& function);
void forget_unguarded_lines(FunctionSteps& function);

// In fortran_repairs.cpp.
void move_choices_to_select(SourcePeek& source, FunctionSteps& function);

}  // namespace tally
