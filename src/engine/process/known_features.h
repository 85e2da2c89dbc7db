#pragma once

// Programs choose their code by CPUID, so it must not offer instructions that Zydis 4.0 cannot
// decode.

#include <cstdint>

namespace tally::engine {

struct CpuidAnswer {
  uint32_t eax, ebx, ecx, edx;
  bool operator==(const CpuidAnswer&) const = default;
};

// The decoder knows all of the older leaves. In those that still gain features, only known ones
// stay, so that those of future processors are hidden too.
constexpr CpuidAnswer without_unknown_features(uint32_t leaf, uint32_t subleaf,
                                               CpuidAnswer answer) {
  constexpr uint32_t extended_features = 7;
  constexpr uint32_t matrix_features = 0x1e;
  constexpr uint32_t avx10 = 0x24;
  constexpr uint32_t apx = 0x29;
  constexpr uint32_t amd_features = 0x8000'0021;
  constexpr uint32_t padlock_features = 0xc000'0001;
  if (leaf == extended_features && subleaf == 1) {
    // AVX-VNNI, AVX512-BF16, three kinds of fast string instruction, and LAM.
    return {answer.eax & (1 << 4 | 1 << 5 | 7 << 10 | 1 << 26)};
  }
  if (leaf == amd_features) {
    // From bit 20, which is PREFETCHI, on there are new instructions.
    answer.eax &= (1 << 20) - 1;
  }
  if (leaf == padlock_features) {
    // VIA's random numbers, AES, SHA-1, SHA-256 and multiplier, without what Zhaoxin has added.
    answer.edx &= 3 << 2 | 0xff << 6;
  }
  const bool is_all_unknown = (leaf == extended_features && subleaf > 2) ||
                              (leaf == matrix_features && subleaf > 0) || leaf == avx10 ||
                              leaf == apx;
  return is_all_unknown ? CpuidAnswer{} : answer;
}

}  // namespace tally::engine
