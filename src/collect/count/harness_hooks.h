#pragma once

// Finds the functions by which the engine follows a benchmark harness.

#include <map>

#include "recording/bench_control.h"
#include "symbols/elf_file.h"

namespace tally {

enum class Harness : uint8_t { google_benchmark, google_test, regions };

// By their entries.
std::map<uint64_t, recording::HarnessHook> find_harness_hooks(const ElfFile& file, Harness harness);

}  // namespace tally
