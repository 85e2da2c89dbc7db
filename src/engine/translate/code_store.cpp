#include "engine/translate/code_store.h"

#include <cstring>

#include "engine/translate/places.h"

namespace tally::engine {

constinit CodeStore store;

namespace {

// The cache is hot code, cold code and data, each of this size.
size_t part_size() { return align_up(settings.code_cache_size / 2, huge_page_size); }

}  // namespace

void CodeStore::reserve_space() {
  // Where the kernel chooses, since the program and its libraries will be mapped next to it.
  const size_t size = 3 * part_size() + huge_page_size;
  const int64_t address = system_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE | PROT_EXEC,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (is_error(address)) die("cannot map the code cache (see ulimit -v)");
  footprint.add(static_cast<int64_t>(size));
  base = pointer(align_up(address, huge_page_size));
  system_call(SYS_madvise, address, size, MADV_DONTDUMP);
  system_call(SYS_madvise, base, 2 * part_size(), MADV_HUGEPAGE);
  clear();
}

void CodeStore::clear() {
  hot = x86::Assembler(base + 64);  // no code has offset 0
  cold = x86::Assembler(base + part_size());
  data = base + 2 * part_size();
  traces.resize_down(0);
  exits.resize_down(0);
  steps.resize_down(0);
  blocks.resize_down(0);
  traces.add({});
  exits.add({});
}

bool CodeStore::has_room() const {
  constexpr size_t margin = 1 << 20;
  return offset_of(hot.position()) + margin < part_size() &&
         offset_of(cold.position()) + margin < 2 * part_size() &&
         offset_of(data) + margin < 3 * part_size() && traces.has_room(margin) &&
         exits.has_room(margin) && steps.has_room(margin) && blocks.has_room(margin);
}

bool CodeStore::contains(uint64_t address) const {
  return address - address_of(base) < 2 * part_size();
}

void* CodeStore::allocate_data(size_t size) {
  return std::memset(std::exchange(data, data + align_up(size, 8)), 0, size);
}

void redirect(CodeOffset link, const uint8_t* target) {
  const auto distance = static_cast<int32_t>(target - store.at(link + 4));
  asm volatile("movl %1, (%0)" : : "r"(store.at(link)), "r"(distance) : "memory");
}

void break_guard(CodeOffset link) {
  constexpr uint16_t nop_then_jmp = 0xe990;
  asm volatile("movw %1, (%0)" : : "r"(store.at(link - 2)), "r"(nop_then_jmp) : "memory");
}

uint32_t add_exit(Exit exit) {
  const uint32_t number = store.exits.size();
  exit.stub = store.offset_of(store.cold.position());
  store.cold.mov_constant(place::exit, static_cast<int32_t>(number), x86::dword);
  store.cold.jmp(store.routines.leave[takes_scratch_registers(exit.is_counting) ? 1 : 0]);
  store.exits.add(exit);
  return number;
}

}  // namespace tally::engine
