#pragma once

// Regions in the memory that a recording tally shares. The process must be attached.

namespace tally::meter {

void prepare_region_recording();
void record_region_begin(const char* name);
void record_region_end(const char* name);

}  // namespace tally::meter
