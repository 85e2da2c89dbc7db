#pragma once

#include <vector>

#include "symbols/lines/source_peek.h"
#include "symbols/lines/steps.h"

namespace tally {

// gfortran places the choice of a SELECT at the construct's last statement. This moves it back.
void repair_fortran_positions(SourcePeek& source, std::vector<Step>& steps);

}  // namespace tally
