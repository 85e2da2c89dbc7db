#pragma once

#include "x86/instruction.h"

namespace tally::x86 {

enum class Decoded : uint8_t { ok, invalid, truncated };

// Describes the 64-bit instruction that starts at `bytes`, reading no more than `available`.
Decoded decode(const uint8_t* bytes, size_t available, Instruction& instruction);

// The lanes of a gather, a scatter or a masked access.
struct VectorAccess {
  uint8_t lanes = 0;
  uint8_t element_size = 0;
  uint8_t index_size = 0;  // 0 if the lanes lie side by side
  uint8_t index_vector = 0;
  uint8_t mask = 0;  // the number of a vector, or with EVEX of a mask register
  bool is_evex = false;
  bool is_packed = false;  // memory holds only the active lanes, as in vcompress and vexpand
};
VectorAccess decode_vector_access(const uint8_t* bytes, size_t length);

}  // namespace tally::x86
