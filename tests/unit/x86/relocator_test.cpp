#include "x86/relocator.h"

#include <Zydis/Zydis.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <array>
#include <string>
#include <vector>

#include "x86/decoder.h"

namespace tally::x86 {
namespace {

using Bytes = std::vector<uint8_t>;

// Each has a rip-relative operand.
const std::vector<Bytes> samples = {
    {0x48, 0x8b, 0x05, 0x10, 0, 0, 0},                          // mov rax, [rip + 16]
    {0x49, 0x81, 0x3d, 0x10, 0, 0, 0, 1, 2, 3, 4},              // cmp with an immediate, and REX.B
    {0xf0, 0x48, 0x0f, 0xc7, 0x0d, 0x10, 0, 0, 0},              // lock cmpxchg16b
    {0x66, 0x0f, 0x3a, 0x0f, 0x05, 0xf0, 0xff, 0xff, 0xff, 4},  // palignr
    {0xc5, 0xfe, 0x6f, 0x05, 0x10, 0, 0, 0},                    // vmovdqu
    {0xc4, 0xc2, 0x48, 0xf2, 0x3d, 0x10, 0, 0, 0},              // andn edi, esi, with VEX.B
    {0x62, 0xf1, 0x7c, 0x48, 0x10, 0x05, 0x10, 0, 0, 0},        // vmovups zmm0
    {0x62, 0xe1, 0x74, 0xd1, 0x58, 0x05, 0x10, 0, 0, 0},        // vaddps zmm16{k1}{z}, broadcast
    {0x62, 0xf3, 0x75, 0x48, 0x25, 0x05, 0x10, 0, 0, 0, 0x96},  // vpternlogd, with an immediate
    {0x62, 0x91, 0x7e, 0x48, 0x7f, 0x05, 0x10, 0, 0, 0},        // vmovdqu32, with EVEX.X and EVEX.B
};

// With rip-relative operands as absolute addresses.
std::string disassemble(const uint8_t* bytes, uint64_t address) {
  ZydisDisassembledInstruction instruction;
  const ZyanStatus status = ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, address, bytes,
                                                  longest_instruction, &instruction);
  return ZYAN_SUCCESS(status) ? instruction.text : "invalid";
}

struct Relocation {
  Relocation(Bytes sample, uint64_t address) : original(std::move(sample)) {
    original.resize(longest_instruction);
    EXPECT_EQ(decode(original.data(), original.size(), shape), Decoded::ok);
    instruction = {&shape, original.data(), address};
  }
  std::string before() const { return disassemble(original.data(), instruction.address); }
  std::string after() const {
    return disassemble(code.data(), reinterpret_cast<uint64_t>(code.data()));
  }

  Bytes original;
  Instruction shape;
  PlacedInstruction instruction;
  std::array<uint8_t, 32> code{};
  Assembler assembler{code.data()};
};

}  // namespace

TEST(Relocator, NearOperandsKeepTheirAddress) {
  EXPECT_TRUE(rc::check([](int32_t distance) {
    for (const Bytes& sample : samples) {
      Relocation moved(sample, reinterpret_cast<uint64_t>(&distance) + distance / 2);
      RC_ASSERT(relocate(moved.assembler, moved.instruction));
      RC_ASSERT(moved.after() == moved.before());
    }
  }));
}

TEST(Relocator, LowOperandsBecomeAbsolute) {
  for (const Bytes& sample : samples) {
    Relocation moved(sample, 0x401000);
    ASSERT_EQ(relocate(moved.assembler, moved.instruction), !moved.shape.extends_index);
    EXPECT_TRUE(moved.shape.extends_index || moved.after() == moved.before()) << moved.after();
  }
}

TEST(Relocator, FarOperandsGoThroughAFreeRegister) {
  for (const Bytes& sample : samples) {
    Relocation moved(sample, 0x1234'0000'0000);
    ASSERT_FALSE(relocate(moved.assembler, moved.instruction));
    const Reg base = free_base_register(moved.shape);
    EXPECT_EQ(moved.shape.registers & bit(base), 0);
    relocate_through(moved.assembler, moved.instruction, base);
    std::string expected = moved.before();
    const size_t start = expected.find('[') + 1;
    expected.replace(
        start, expected.find(']') - start,
        ZydisRegisterGetString(static_cast<ZydisRegister>(ZYDIS_REGISTER_RAX + int{base})));
    EXPECT_EQ(moved.after(), expected);
  }
}

TEST(Decoder, ScalesCompressedDisplacements) {
  const Relocation load({0x62, 0xf1, 0x7c, 0x48, 0x10, 0x40, 0xfe},
                        0);  // vmovups zmm0, [rax - 128]
  EXPECT_EQ(load.instruction.displacement(), -128);
  EXPECT_EQ(load.shape.accesses[0].size, 64);
}

TEST(Decoder, DescribesTheLanesOfAnEvexGather) {
  const Bytes gather{0x62, 0xf2, 0x7d, 0x42,
                     0x90, 0x04, 0x88};  // vpgatherdd zmm0{k2}, [rax + zmm17 * 4]
  const VectorAccess access = decode_vector_access(gather.data(), gather.size());
  EXPECT_EQ((std::array{access.lanes, access.element_size, access.index_vector, access.mask}),
            (std::array<uint8_t, 4>{16, 4, 17, 2}));
}

TEST(Decoder, DescribesTheLanesOfAMaskedStore) {
  const Bytes store{0x62, 0xe1, 0x7f, 0x29, 0x7f, 0x00};  // vmovdqu8 [rax]{k1}, ymm16
  EXPECT_EQ(Relocation(store, 0).shape.special, Special::masked_access);
  const VectorAccess access = decode_vector_access(store.data(), store.size());
  EXPECT_EQ((std::array{access.lanes, access.element_size, access.index_size, access.mask}),
            (std::array<uint8_t, 4>{32, 1, 0, 1}));
}

// The engine remembers one description for all the instructions that begin with the same bytes.
TEST(Decoder, LaterBytesDoNotChangeTheShape) {
  EXPECT_TRUE(rc::check([](std::array<uint8_t, longest_instruction> bytes, uint8_t filler) {
    Instruction first;
    if (decode(bytes.data(), bytes.size(), first) != Decoded::ok) return;
    std::fill(bytes.begin() + first.shape_length, bytes.end(), filler);
    Instruction second;
    RC_ASSERT(decode(bytes.data(), bytes.size(), second) == Decoded::ok);
    RC_ASSERT(first.length == second.length && first.flow == second.flow &&
              first.registers == second.registers);
    RC_ASSERT(first.flags_read == second.flags_read &&
              first.flags_overwritten == second.flags_overwritten);
  }));
}

}  // namespace tally::x86
