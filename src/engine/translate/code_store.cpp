#include "engine/translate/code_store.h"

#include <algorithm>
#include <cstring>

#include "engine/translate/places.h"

namespace tally::engine {

constinit CodeStore store;

namespace {

// The cache is hot, warm and cold code and data, each of this size.
constexpr size_t part_count = 4;
size_t part_size() { return align_up(settings.code_cache_size / 2, huge_page_size); }

uint64_t map_code(const uint8_t* place, size_t size) {
  const int64_t address = system_call(
      SYS_mmap, place, size, PROT_READ | PROT_WRITE | PROT_EXEC,
      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (place != nullptr ? MAP_FIXED : 0), -1, 0);
  if (is_error(address)) die("cannot map the code cache (see ulimit -v)");
  system_call(SYS_madvise, address, size, MADV_DONTDUMP);
  return address;
}

}  // namespace

void CodeStore::reserve_space() {
  // Where the kernel chooses, since the program and its libraries will be mapped next to it.
  const size_t size = part_count * part_size() + huge_page_size;
  const uint64_t address = map_code(nullptr, size);
  footprint.add(static_cast<int64_t>(size));
  base = pointer(align_up(address, huge_page_size));
  clear();
}

void CodeStore::renew_pages() const {
  map_code(base, part_count * part_size());
  system_call(SYS_madvise, base, 3 * part_size(), MADV_HUGEPAGE);
}

void CodeStore::shed_spare_pages() const {
  for (const void* end : std::initializer_list<const void*>{
           hot.code.position(), warm.code.position(), cold.position(), traces.end(), exits.end(),
           links.end(), steps.end(), blocks.end()}) {
    shed_pages_after(end);
  }
}

void CodeStore::keep_in(Archive& archive) {
  archive.keep(hot.code, warm.code, cold, data, hot.traces, warm.traces);
  archive.keep(traces, exits, links, steps, blocks);
  uint8_t* part = base;
  for (const uint8_t* next : {hot.code.position(), warm.code.position(), cold.position(), data}) {
    archive.keep_code(part, next - part);
    part += part_size();
  }
}

void CodeStore::clear() {
  hot.code = x86::Assembler(base + 64);  // no code has offset 0
  warm.code = x86::Assembler(base + part_size());
  cold = x86::Assembler(base + 2 * part_size());
  data = base + 3 * part_size();
  hot.traces.resize_down(0);
  warm.traces.resize_down(0);
  traces.resize_down(0);
  exits.resize_down(0);
  links.resize_down(0);
  steps.resize_down(0);
  blocks.resize_down(0);
  traces.add({});
  exits.add({});
  links.add({});
}

bool CodeStore::has_room() const {
  constexpr size_t margin = 1 << 20;
  size_t end = 0;
  for (const uint8_t* next : {hot.code.position(), warm.code.position(), cold.position(), data}) {
    if (offset_of(next) + margin >= (end += part_size())) return false;
  }
  return traces.has_room(margin) && exits.has_room(margin) && links.has_room(margin) &&
         steps.has_room(margin) && blocks.has_room(margin);
}

bool CodeStore::contains(uint64_t address) const {
  return address - address_of(base) < 3 * part_size();
}

const Trace* CodeStore::trace_around(const uint8_t* code) const {
  const CodeOffset offset = offset_of(code);
  const auto& numbers = (offset < part_size() ? hot : warm).traces;
  const uint32_t* after = std::partition_point(
      numbers.begin(), numbers.end(), [&](uint32_t each) { return traces[each].body <= offset; });
  if (after == numbers.begin()) return nullptr;
  const Trace& trace = traces[after[-1]];
  return offset - trace.body < trace.code_size || offset == trace.body ? &trace : nullptr;
}

void* CodeStore::allocate_data(size_t size) {
  return std::memset(std::exchange(data, data + align_up(size, 8)), 0, size);
}

void redirect(CodeOffset link, const uint8_t* target) {
  const auto distance = static_cast<int32_t>(target - store.at(link + 4));
  asm volatile("movl %1, (%0)" : : "r"(store.at(link)), "r"(distance) : "memory");
}

void lead(const Exit& exit, CodeOffset target) {
  if (!exit.is_jump) return redirect(exit.link, store.at(target));
  constexpr uint8_t jump = 0xe9;
  constexpr uint64_t five_byte_nop = 0x44'1f'0f;
  const uint32_t distance = target - (exit.link + 4);
  const uint64_t code = distance == 0 ? five_byte_nop : uint64_t{distance} << 8 | jump;
  // One store, within the 16 bytes that the processor fetches at once.
  const CodeOffset start = exit.link - 1;
  const uint32_t shift = 8 * (start % 16 > 8 ? start % 16 - 8 : 0);
  uint8_t* const word = store.at(start - shift / 8);
  uint64_t value = 0;
  std::memcpy(&value, word, sizeof value);
  value = (value & ~(uint64_t{0xff'ffff'ffff} << shift)) | code << shift;
  asm volatile("movq %1, (%0)" : : "r"(word), "r"(value) : "memory");
}

CodeOffset emit_guard(x86::Assembler& a, const uint8_t* on_mismatch) {
  align_for_patching(a, 2);
  a.jump_if(x86::Condition::not_equal, on_mismatch);
  return store.offset_of(a.position()) - 4;
}

void break_guard(CodeOffset link) {
  constexpr uint16_t nop_then_jmp = 0xe990;
  asm volatile("movw %1, (%0)" : : "r"(store.at(link - 2)), "r"(nop_then_jmp) : "memory");
}

uint32_t add_exit(Exit exit) {
  const uint32_t number = store.exits.size();
  if (exit.stub == 0) exit.stub = store.offset_of(store.cold.position());
  store.cold.mov_constant(place::exit, static_cast<int32_t>(number), x86::dword);
  store.cold.jmp(store.routines.leave);
  store.exits.add(exit);
  return number;
}

uint32_t emit_exit(x86::Assembler& a, const Exit& exit) {
  align_for_patching(a, 1);
  a.jmp(store.cold.position());
  const uint32_t number = add_exit(exit);
  store.exits[number].is_jump = true;
  store.exits[number].link = store.offset_of(a.position()) - 4;
  return number;
}

uint32_t emit_exit_if(x86::Assembler& a, x86::Condition condition, const Exit& exit) {
  align_for_patching(a, 2);
  a.jump_if(condition, store.cold.position());
  const uint32_t number = add_exit(exit);
  store.exits[number].link = store.offset_of(a.position()) - 4;
  return number;
}

}  // namespace tally::engine
