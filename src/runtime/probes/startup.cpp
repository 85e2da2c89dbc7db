// The probe library starts before any other, and is linked with no other.

#include "recording/meter/patches.h"
#include "runtime/meter/attachment.h"
#include "runtime/probes/modules.h"
#include "runtime/probes/stubs.h"

namespace tally::meter {
namespace {

void measure_probe_cost(Header& header) {
  constexpr int rounds = 5;
  uint64_t fastest = UINT64_MAX;
  for (int round = 0; round < rounds; ++round) {
    const uint64_t start = read_ticks();
    for (uint64_t call = 0; call < calibration_calls; ++call) tally_probe_empty_function();
    const uint64_t spent = read_ticks() - start;
    if (spent < fastest) fastest = spent;
  }
  header.probe_cost = fastest;
}

[[gnu::constructor]] void start_probes() {
  if (!attach()) return;
  Header& header = attachment.memory.header();
  if (!header.untimed_calls || current_process() == nullptr) return;
  if (header.counter_count > 0) {
    populate(tally_probe_return_addresses, sizeof tally_probe_return_addresses);
  }
  if (header.probe_cost == 0) measure_probe_cost(header);
  patch_new_modules();
}

}  // namespace

// A shared AddressSanitizer would stop the program for not being its first library.
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}

}  // namespace tally::meter
