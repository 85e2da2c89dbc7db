#include "engine/code/zydis_library.h"

#include <Zydis/Decoder.h>
#include <Zydis/Register.h>
#include <asm/prctl.h>

#include <cstring>

#include "engine/support/elf_image.h"
#include "engine/support/session_link.h"

namespace tally::engine {
namespace {

using recording::DecoderLibrary;

uint64_t zydis_bias;
bool has_fs_instructions;
// The library's stack protector reads its canary through FS, which the program may not have set.
uint64_t decoder_thread_block[8];

// The functions of the C library that a compiler may call by itself, for any flags. Each checked
// one takes the same arguments as its plain twin, and one more.
uint64_t decoder_import(const char* name) {
  const auto is = [name](std::string_view plain) {
    return same_text(name, plain) || same_text(name, (Text() << "__" << plain << "_chk").view());
  };
  if (is("memcpy")) return reinterpret_cast<uint64_t>(&memcpy);
  if (is("memmove")) return reinterpret_cast<uint64_t>(&memmove);
  if (is("memset")) return reinterpret_cast<uint64_t>(&memset);
  if (is("memcmp") || is("bcmp")) return reinterpret_cast<uint64_t>(&memcmp);
  if (is("strlen")) return reinterpret_cast<uint64_t>(&strlen);
  // Decoding calls nothing else but to abort, and the rest of the library never runs.
  void (*const fail)() = [] {
    die("the Zydis library failed, or called for more of libc than decoding should");
  };
  return reinterpret_cast<uint64_t>(fail);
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

// Keeps what the library may change and the engine never does: FS, and the vector and mask
// registers at their full width.
class ProgramStateKept {
public:
  ProgramStateKept() {
    if (settings.has_xsave) {
      asm volatile("xsave64 %0" : "+m"(state_) : "a"(sse_avx_and_avx512), "d"(0));
    } else {
      asm volatile("fxsave64 %0" : "+m"(state_));
    }
  }
  ProgramStateKept(const ProgramStateKept&) = delete;
  ProgramStateKept& operator=(const ProgramStateKept&) = delete;
  ~ProgramStateKept() {
    if (settings.has_xsave) {
      asm volatile("xrstor64 %0" : : "m"(state_), "a"(sse_avx_and_avx512), "d"(0) : "memory");
    } else {
      asm volatile("fxrstor64 %0" : : "m"(state_) : "memory");
    }
    exchange_fs_base(fs_base_);
  }

private:
  static constexpr uint32_t sse_avx_and_avx512 = 0xe6;
  struct alignas(64) State {
    State() {}  // NOLINT(modernize-use-equals-default): only the header has to be cleared
    uint8_t legacy[512];
    uint64_t header[8] = {};
    uint8_t extended[2688 - 576];
  } state_;
  uint64_t fs_base_ = exchange_fs_base(address_of(decoder_thread_block));
};

template <typename Function, typename... Arguments>
auto call_zydis(DecoderLibrary::Function which, Arguments... arguments) {
  const ProgramStateKept kept;
  return pointer<Function>(zydis_bias + settings.decoder_functions[which])(arguments...);
}

}  // namespace

void load_zydis(const char* path, bool can_write_fs_base) {
  has_fs_instructions = can_write_fs_base;
  const OpenFile file(path);
  ElfImage image;
  if (!image.read(file.get()) || !image.map(file.get(), next_engine_address(image.size())))
    die("cannot load ", path);
  zydis_bias = image.bias;
  relocate(image.bias, pointer<Elf64_Dyn>(image.bias + image.find_segment(PT_DYNAMIC)->p_vaddr),
           decoder_import);
}

}  // namespace tally::engine

using namespace tally::engine;

// The engine asks for one mode only, so the answers that follow from it alone are remembered.

ZyanStatus ZydisDecoderInit(ZydisDecoder* decoder, ZydisMachineMode machine_mode,
                            ZydisStackWidth stack_width) {
  static ZydisDecoder ready;
  static bool is_ready;
  if (!is_ready)
    call_zydis<decltype(ZydisDecoderInit)>(DecoderLibrary::init, &ready, machine_mode, stack_width);
  is_ready = true;
  *decoder = ready;
  return ZYAN_STATUS_SUCCESS;
}

ZyanStatus ZydisDecoderDecodeFull(const ZydisDecoder* decoder, const void* buffer, ZyanUSize length,
                                  ZydisDecodedInstruction* instruction,
                                  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]) {
  return call_zydis<decltype(ZydisDecoderDecodeFull)>(DecoderLibrary::decode_full, decoder, buffer,
                                                      length, instruction, operands);
}

ZydisRegister ZydisRegisterGetLargestEnclosing(ZydisMachineMode mode, ZydisRegister reg) {
  static uint16_t known[ZYDIS_REGISTER_MAX_VALUE + 1];  // plus one
  if (known[reg] == 0)
    known[reg] = 1 + call_zydis<decltype(ZydisRegisterGetLargestEnclosing)>(
                         DecoderLibrary::largest_enclosing, mode, reg);
  return static_cast<ZydisRegister>(known[reg] - 1);
}

ZyanI8 ZydisRegisterGetId(ZydisRegister reg) {
  return call_zydis<decltype(ZydisRegisterGetId)>(DecoderLibrary::register_id, reg);
}
