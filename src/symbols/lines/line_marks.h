#pragma once

#include "symbols/lines/steps.h"

namespace tally {

void turn_marks_into_steps(FunctionSteps& function);

}  // namespace tally
