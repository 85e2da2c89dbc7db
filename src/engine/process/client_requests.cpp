#include "engine/process/client_requests.h"

#include "engine/calls/collection.h"
#include "engine/calls/regions.h"
#include "engine/switch.h"
#include "engine/translate/code_cache.h"
#include "recording/region_requests.h"

namespace tally::engine {
namespace {

enum ClientRequest : uint64_t {
  running_on_valgrind = 0x1001,
  callgrind_dump = 0x4354'0000,
  callgrind_zero,
  callgrind_toggle,
  callgrind_dump_with_name,
  callgrind_start,
  callgrind_stop,
  cachegrind_start = 0x4347'0000,
  cachegrind_stop,
  is_engine_here = static_cast<uint64_t>(RegionRequest::is_engine_here),
  region_begin = static_cast<uint64_t>(RegionRequest::begin),
  region_end = static_cast<uint64_t>(RegionRequest::end),
};

void switch_instrumentation(bool is_on) {
  const EngineLock lock;
  if (!set_instrumenting(is_on)) return;
  // Nothing else would bring a busy thread back to the dispatcher.
  if (first_thread()->next != nullptr) empty_cache();
}

}  // namespace

void serve_client_request(Thread& thread) {
  uint64_t words[2];
  if (!read_program(words, thread.registers[x86::rax])) return;
  if (words[0] >> 16 == callgrind_dump >> 16 && !settings.heeds_callgrind_requests) return;
  char text[1024] = {};
  const auto argument_text = [&] {
    read_program_text(text, sizeof text - 1, words[1]);
    return text;
  };
  switch (words[0]) {
    case running_on_valgrind:
    case is_engine_here:
      thread.registers[x86::rdx] = 1;
      return;
    case callgrind_dump:
      return dump_costs(thread, "Client Request");
    case callgrind_dump_with_name:
      return dump_costs(thread, (Text() << "Client Request: " << argument_text()).c_str());
    case callgrind_zero:
      return zero_costs(thread);
    case callgrind_toggle:
      thread.has_toggled = !thread.has_toggled;
      return;
    case callgrind_start:
    case cachegrind_start:
      return switch_instrumentation(true);
    case callgrind_stop:
    case cachegrind_stop:
      return switch_instrumentation(false);
    case region_begin:
      return begin_region(thread, argument_text());
    case region_end:
      return end_region(thread, argument_text());
    default:
      return;
  }
}

}  // namespace tally::engine
