#include "engine/code/zydis_library.h"

#include <Zydis/Decoder.h>
#include <Zydis/Register.h>
#include <asm/prctl.h>
#include <fcntl.h>

#include <cstring>

#include "engine/support/elf_image.h"
#include "engine/switch.h"

namespace tally::engine {
namespace {

struct {
  uint64_t init, decode_full, largest_enclosing, register_id;
} zydis;

bool has_fs_instructions;
// The library's stack protector reads its canary through FS, which the program may not have set.
uint64_t decoder_thread_block[8];

[[noreturn]] void decoder_failed() { die("the instruction decoder failed"); }

uint64_t decoder_import(const char* name) {
  if (same_text(name, "memcpy")) return reinterpret_cast<uint64_t>(&memcpy);
  if (same_text(name, "memmove")) return reinterpret_cast<uint64_t>(&memmove);
  if (same_text(name, "memset")) return reinterpret_cast<uint64_t>(&memset);
  if (same_text(name, "strlen")) return reinterpret_cast<uint64_t>(&strlen);
  return reinterpret_cast<uint64_t>(&decoder_failed);
}

uint64_t exchange_fs_base(uint64_t base) {
  uint64_t previous = 0;
  if (has_fs_instructions) {
    asm volatile("rdfsbase %0; wrfsbase %1" : "=&r"(previous) : "r"(base) : "memory");
  } else {
    system_call(SYS_arch_prctl, ARCH_GET_FS, &previous);
    system_call(SYS_arch_prctl, ARCH_SET_FS, base);
  }
  return previous;
}

template <typename... Arguments>
uint64_t call_zydis(uint64_t function, Arguments... arguments) {
  const uint64_t values[5] = {as_argument(arguments)...};
  const uint64_t program_fs = exchange_fs_base(address_of(decoder_thread_block));
  const uint64_t result =
      call_keeping_vectors(values[0], values[1], values[2], values[3], values[4], function);
  exchange_fs_base(program_fs);
  return result;
}

}  // namespace

void load_zydis(const char* path, bool can_write_fs_base) {
  has_fs_instructions = can_write_fs_base;
  const auto file = static_cast<int>(system_call(SYS_open, path, O_RDONLY | O_CLOEXEC));
  ElfImage image;
  if (file < 0 || !image.read(file) || !image.map(file, next_engine_address(1)))
    die("cannot load ", path);
  system_call(SYS_close, file);
  const DynamicLinks links(
      image.bias, pointer<Elf64_Dyn>(image.bias + image.find_segment(PT_DYNAMIC)->p_vaddr));
  links.relocate(decoder_import);
  const auto find = [&](const char* name) {
    const uint64_t address = links.find(name);
    if (address == 0) die("the Zydis library lacks ", name);
    return address;
  };
  zydis = {find("ZydisDecoderInit"), find("ZydisDecoderDecodeFull"),
           find("ZydisRegisterGetLargestEnclosing"), find("ZydisRegisterGetId")};
}

}  // namespace tally::engine

using tally::engine::call_zydis;
using tally::engine::zydis;

ZyanStatus ZydisDecoderInit(ZydisDecoder* decoder, ZydisMachineMode machine_mode,
                            ZydisStackWidth stack_width) {
  return call_zydis(zydis.init, decoder, machine_mode, stack_width);
}

ZyanStatus ZydisDecoderDecodeFull(const ZydisDecoder* decoder, const void* buffer, ZyanUSize length,
                                  ZydisDecodedInstruction* instruction,
                                  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]) {
  return call_zydis(zydis.decode_full, decoder, buffer, length, instruction, operands);
}

ZydisRegister ZydisRegisterGetLargestEnclosing(ZydisMachineMode mode, ZydisRegister reg) {
  return static_cast<ZydisRegister>(call_zydis(zydis.largest_enclosing, mode, reg));
}

ZyanI8 ZydisRegisterGetId(ZydisRegister reg) {
  return static_cast<ZyanI8>(call_zydis(zydis.register_id, reg));
}
