#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "symbols/lines/module_run.h"

namespace tally {

// The instructions of one function that ran, in blocks, and the loops that the blocks form.
class FlowGraph {
public:
  static constexpr uint32_t none = UINT32_MAX;

  struct Instruction {
    uint64_t address = 0;
    processor::Operation operation;  // only if the graph was built to decode all
    uint32_t block = 0;
    const LinePart* part = nullptr;  // none if it has no line
  };
  struct Edge {
    uint32_t from = 0;
    uint32_t to = 0;
    uint64_t count = 0;
  };
  // A loop goes by the number of its header, the block at which each turn begins.
  struct Block {
    uint32_t first = 0;  // instruction
    uint32_t end = 0;
    uint64_t count = 0;
    uint64_t from_above = 0;          // entries by falling through, rather than by a jump
    uint32_t rank = 0;                // below those of all that follow it, but for the next turn
    uint32_t loop = none;             // the innermost
    uint32_t outer_loop = none;       // of a header
    bool leaves_loop = false;         // it ends with a branch out of that loop
    bool follows_code = false;        // the block above may fall through to it
    bool is_vectorised_loop = false;  // of a header
  };

  // `spans` are the function's, in the order of their addresses.
  void build(std::span<const SpanRows> spans, ModuleRun& run, bool decodes_all);

  std::vector<Instruction> instructions;
  std::vector<Block> blocks;

  uint32_t instruction_at(uint64_t address) const;
  const Block& block_of(uint32_t instruction) const {
    return blocks[instructions[instruction].block];
  }
  std::span<const Edge> edges_into(uint32_t block) const;
  bool is_in_loop(uint32_t block, uint32_t loop) const;
  // Decoding is slow, so ask only where it matters.
  processor::Operation decode(uint32_t instruction) const;
  bool is_vector_operation(uint32_t instruction) const;
  bool is_vectorised(uint32_t block) const;
  uint64_t entries_of_loop(uint32_t loop) const;

private:
  std::string_view code_at(uint32_t instruction) const;
  void add_instructions(const SpanRows& rows);
  void cut_into_blocks(uint64_t entry);
  void index_edges();
  void find_loops(uint32_t entry);
  void gather_loop(uint32_t header, const std::vector<uint32_t>& reached_at);
  void describe_loops();

  ModuleRun* run_ = nullptr;
  uint64_t first_address_ = 0;
  std::string_view code_;         // from that address on
  std::vector<uint64_t> counts_;  // of the instructions
  std::vector<ModuleRun::Edge> jumps_;
  std::vector<Edge> edges_;  // by the block that they lead to
  std::vector<uint32_t> first_edge_into_;
};

}  // namespace tally
