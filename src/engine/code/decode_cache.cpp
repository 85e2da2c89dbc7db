#include "engine/code/decode_cache.h"

#include <algorithm>

#include "engine/support/containers.h"

namespace tally::engine {
namespace {

// An edge is 0 if unknown, the index of a node, or `leaf` plus the index of a shape.
constexpr uint16_t leaf = 0x8000;
struct TrieNode {
  uint16_t edges[256];
};

StableArray<TrieNode, leaf> trie;
StableArray<x86::Instruction, leaf> shapes;

x86::Decoded learn(const uint8_t* bytes, size_t available, const x86::Instruction*& shape) {
  x86::Instruction instruction;
  const x86::Decoded result =
      x86::decode(bytes, std::min(available, x86::longest_instruction), instruction);
  if (result != x86::Decoded::ok) return result;
  uint16_t* edge = &trie[0].edges[bytes[0]];
  for (size_t depth = 1; depth < instruction.shape_length; ++depth) {
    if (*edge == 0) {
      *edge = trie.size();
      trie.add({});
    }
    edge = &trie[*edge].edges[bytes[depth]];
  }
  *edge = leaf + shapes.size();
  shape = &shapes.add(instruction);
  return result;
}

}  // namespace

x86::Decoded decode_cached(const uint8_t* bytes, const uint8_t* limit,
                           const x86::Instruction*& shape) {
  uint16_t edge = 0;
  for (const uint8_t* next = bytes; edge < leaf; ++next) {
    if (next >= limit) return x86::Decoded::truncated;
    edge = trie[edge].edges[*next];
    if (edge == 0) return learn(bytes, limit - bytes, shape);
  }
  shape = &shapes[edge - leaf];
  return bytes + shape->length <= limit ? x86::Decoded::ok : x86::Decoded::truncated;
}

void trim_decode_cache() {
  constexpr size_t margin = leaf / 4;
  if (trie.size() > 0 && trie.has_room(margin) && shapes.has_room(margin)) return;
  trie.resize_down(0);
  shapes.resize_down(0);
  trie.add({});
}

void keep_decode_cache(Archive& archive) { archive.keep(trie, shapes); }

}  // namespace tally::engine
