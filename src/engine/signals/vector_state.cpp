#include "engine/signals/vector_state.h"

#include <cstring>

#include "engine/signals/signal_sets.h"
#include "engine/switch.h"

namespace tally::engine {
namespace {

constexpr size_t legacy_size = 512;
constexpr uint64_t x87_and_sse = 3;
constexpr uint64_t protection_keys = 1 << 9;

// Default control words, and a header that puts every other part in its initial state.
struct alignas(64) InitialState {
  uint16_t x87_control = 0x37f;
  uint8_t x87_rest[22] = {};
  uint32_t mxcsr = 0x1f80;
  uint8_t rest[4096] = {};
};
constexpr InitialState initial_state;

VectorStateLayout layout_at(const uint8_t* bytes) {
  VectorStateLayout layout;
  std::memcpy(&layout, bytes, sizeof layout);
  return layout;
}

void load_state(const void* state, const VectorStateLayout& layout, uint64_t left_out = 0) {
  const uint64_t features = layout.features & ~left_out;
  if (layout.magic == VectorStateLayout::xsave_magic) {
    asm volatile("xrstor64 (%0)" : : "r"(state), "a"(features), "d"(features >> 32) : "memory");
  } else {
    asm volatile("fxrstor64 (%0)" : : "r"(state) : "memory");
  }
}

void reset_state(const Thread& thread) {
  load_state(&initial_state, layout_at(thread.signal.vector_state_layout), protection_keys);
}

}  // namespace

bool uses_xsave(const Thread& thread) {
  return layout_at(thread.signal.vector_state_layout).magic == VectorStateLayout::xsave_magic;
}

size_t vector_state_size(const Thread& thread) {
  return uses_xsave(thread) ? layout_at(thread.signal.vector_state_layout).extended_size
                            : legacy_size;
}

bool save_vector_state(Thread& thread, uint64_t address) {
  const VectorStateLayout layout = layout_at(thread.signal.vector_state_layout);
  auto* state = &thread.at<uint8_t>(thread_area::scratch);
  std::memset(state, 0, vector_state_size(thread));
  if (uses_xsave(thread)) {
    asm volatile("xsave64 (%0)"
                 :
                 : "r"(state), "a"(layout.features), "d"(layout.features >> 32)
                 : "memory");
    state[legacy_size] |= x87_and_sse;  // so that a handler's changes to them take effect
    std::memcpy(state + layout.size, &VectorStateLayout::end_magic, sizeof(uint32_t));
  } else {
    asm volatile("fxsave64 (%0)" : : "r"(state) : "memory");
  }
  std::memcpy(state + VectorStateLayout::offset, thread.signal.vector_state_layout,
              sizeof thread.signal.vector_state_layout);
  if (!copy_checked(pointer(address), state, vector_state_size(thread))) return false;
  reset_state(thread);
  return true;
}

void restore_vector_state(Thread& thread, uint64_t address) {
  if (address == 0) return reset_state(thread);
  load_state(pointer(address), layout_at(pointer(address + VectorStateLayout::offset)));
}

}  // namespace tally::engine
