#include "engine/process/known_features.h"

#include <gtest/gtest.h>

#include <vector>

#include "x86/decoder.h"

namespace tally::engine {
namespace {

struct Extension {
  const char* name;
  uint32_t leaf;
  uint32_t subleaf;
  uint32_t CpuidAnswer::*word;
  int bit;
  std::vector<uint8_t> instruction;

  // On a processor that has everything.
  bool is_shown() const {
    return (without_unknown_features(leaf, subleaf, {~0U, ~0U, ~0U, ~0U}).*word >> bit & 1) != 0;
  }
};

TEST(KnownFeatures, ShowsWhatIsDecoded) {
  const Extension known[] = {
      {"AVX2", 7, 0, &CpuidAnswer::ebx, 5, {0xc5, 0xed, 0xfe, 0xcb}},
      {"AVX512-FP16", 7, 0, &CpuidAnswer::edx, 23, {0x62, 0xf5, 0x6c, 0x48, 0x58, 0xcb}},
      {"AMX-TILE", 7, 0, &CpuidAnswer::edx, 24, {0xc4, 0xe2, 0x78, 0x49, 0xc0}},
      {"SERIALIZE", 7, 0, &CpuidAnswer::edx, 14, {0x0f, 0x01, 0xe8}},
      {"AVX-VNNI", 7, 1, &CpuidAnswer::eax, 4, {0xc4, 0xe2, 0x6d, 0x50, 0xcb}},
      {"AVX512-BF16", 7, 1, &CpuidAnswer::eax, 5, {0x62, 0xf2, 0x6e, 0x48, 0x52, 0xcb}},
      {"PadLock's SHA-256", 0xc000'0001, 0, &CpuidAnswer::edx, 10, {0xf3, 0x0f, 0xa6, 0xd0}},
  };
  for (const Extension& extension : known) {
    SCOPED_TRACE(extension.name);
    EXPECT_TRUE(extension.is_shown());
    x86::Instruction decoded;
    const auto& bytes = extension.instruction;
    EXPECT_EQ(x86::decode(bytes.data(), bytes.size(), decoded), x86::Decoded::ok);
  }
}

TEST(KnownFeatures, HidesWhatTheOldestDecoderLacks) {
  const Extension unknown[] = {
      {"SHA512", 7, 1, &CpuidAnswer::eax, 0},
      {"SM3", 7, 1, &CpuidAnswer::eax, 1},
      {"SM4", 7, 1, &CpuidAnswer::eax, 2},
      {"CMPCCXADD", 7, 1, &CpuidAnswer::eax, 7},
      {"AMX-FP16", 7, 1, &CpuidAnswer::eax, 21},
      {"AVX-IFMA", 7, 1, &CpuidAnswer::eax, 23},
      {"AVX-VNNI-INT8", 7, 1, &CpuidAnswer::edx, 4},
      {"AVX-NE-CONVERT", 7, 1, &CpuidAnswer::edx, 5},
      {"AVX-VNNI-INT16", 7, 1, &CpuidAnswer::edx, 10},
      {"AVX10", 7, 1, &CpuidAnswer::edx, 19},
      {"APX", 7, 1, &CpuidAnswer::edx, 21},
      {"AMX-FP8", 0x1e, 1, &CpuidAnswer::eax, 4},
      {"AVX10.2", 0x24, 0, &CpuidAnswer::ebx, 1},
      {"AVX512-BMM", 0x8000'0021, 0, &CpuidAnswer::eax, 23},
      {"Zhaoxin's SM3 and SM4", 0xc000'0001, 0, &CpuidAnswer::edx, 4},
      {"any of a future subleaf", 7, 3, &CpuidAnswer::ecx, 0},
  };
  for (const Extension& extension : unknown) EXPECT_FALSE(extension.is_shown()) << extension.name;
}

}  // namespace
}  // namespace tally::engine
