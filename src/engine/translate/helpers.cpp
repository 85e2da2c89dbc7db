#include "engine/translate/helpers.h"

#include <cstring>

#include "engine/calls/context_tree.h"
#include "engine/data/allocations.h"
#include "engine/sim/cache_model.h"
#include "engine/switch.h"
#include "engine/translate/places.h"

namespace tally::engine {

void emit_helper_table() {
  const uint64_t helpers[static_cast<size_t>(Helper::count)] = {
      reinterpret_cast<uint64_t>(&enter_context_helper),
      reinterpret_cast<uint64_t>(&switch_context_helper),
      fetch_miss_helper(),
      data_miss_helper(),
      reinterpret_cast<uint64_t>(&repeated_string_helper),
      reinterpret_cast<uint64_t>(&gathered_access_helper),
      reinterpret_cast<uint64_t>(&masked_access_helper),
      charged_access_helper(),
      reinterpret_cast<uint64_t>(&enter_allocator_helper),
      reinterpret_cast<uint64_t>(&leave_allocator_helper)};
  store.routines.helpers = static_cast<const uint64_t*>(
      std::memcpy(store.allocate_data(sizeof helpers), helpers, sizeof helpers));
  auto* cell = static_cast<const uint8_t**>(store.allocate_data(sizeof(void*)));
  *cell = leave_cache;
  store.routines.leave = store.hot.code.position();
  store.hot.code.jmp(x86::near_code(cell));
}

x86::Mem address_of_helper(Helper helper) {
  return x86::near_code(store.routines.helpers + static_cast<size_t>(helper));
}

void emit_helper_jump(x86::Assembler& a, Helper helper) {
  a.mov(place::ticks, ticks_register);
  a.jmp(address_of_helper(helper));
}

void emit_helper_call(x86::Assembler& a, Helper helper) {
  a.mov(place::ticks, ticks_register);
  emit_call_aside(a, address_of_helper(helper));
}

}  // namespace tally::engine
