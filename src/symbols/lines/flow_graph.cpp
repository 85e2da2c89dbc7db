#include "symbols/lines/flow_graph.h"

#include <algorithm>
#include <numeric>

namespace tally {

using processor::Flow;
using processor::Operation;
using processor::Work;

void FlowGraph::build(std::span<const SpanRows> spans, ModuleRun& run) {
  instructions.clear();
  blocks.clear();
  counts_.clear();
  jumps_.clear();
  edges_.clear();
  for (const SpanRows& rows : spans) add_instructions(rows, run);
  if (instructions.empty()) return;
  const uint64_t entry = spans.front().span->entry;
  cut_into_blocks(entry);
  const uint32_t first = instruction_at(entry);
  find_loops(first != none ? instructions[first].block : 0);
  describe_loops();
}

uint32_t FlowGraph::instruction_at(uint64_t address) const {
  const auto found = std::ranges::lower_bound(instructions, address, {}, &Instruction::address);
  if (found == instructions.end() || found->address != address) return none;
  return static_cast<uint32_t>(found - instructions.begin());
}

std::span<const FlowGraph::Edge> FlowGraph::edges_into(uint32_t block) const {
  return {edges_.data() + first_edge_into_[block], edges_.data() + first_edge_into_[block + 1]};
}

bool FlowGraph::is_in_loop(uint32_t block, uint32_t loop) const {
  uint32_t around = blocks[block].loop;
  while (around != loop && around != none) around = blocks[around].outer_loop;
  return around == loop;
}

bool FlowGraph::falls_into(uint32_t block) const {
  if (block == 0) return false;
  const Instruction& above = instructions[blocks[block].first - 1];
  return above.operation.flow <= Flow::branch &&
         above.address + above.operation.length == instructions[blocks[block].first].address;
}

bool FlowGraph::is_vectorised(uint32_t block) const {
  return blocks[block].loop != none && blocks[blocks[block].loop].is_vectorised_loop;
}

uint64_t FlowGraph::entries_of_loop(uint32_t loop) const {
  uint64_t entries = blocks[loop].count;
  for (const Edge& edge : edges_into(loop)) {
    if (is_in_loop(edge.from, loop)) entries -= std::min(entries, edge.count);
  }
  return entries;
}

void FlowGraph::add_instructions(const SpanRows& rows, ModuleRun& run) {
  const AddressRange code = rows.span->code;
  const auto executed = run.instructions_in(code);
  if (executed.empty()) return;
  const std::string_view bytes = run.binary.bytes_at(code.start);
  auto part = rows.parts.begin();
  for (const auto& [address, count] : executed) {
    while (part != rows.parts.end() && part->row->code.end <= address) ++part;
    const bool has_line = part != rows.parts.end() && part->row->code.contains(address);
    const std::string_view rest = bytes.substr(std::min(address - code.start, bytes.size()));
    instructions.push_back(
        {address, run.reader.read(rest, address), 0, has_line ? &*part : nullptr});
    counts_.push_back(count);
  }
  const auto edges = run.edges_from(code);
  jumps_.insert(jumps_.end(), edges.begin(), edges.end());
}

void FlowGraph::cut_into_blocks(uint64_t entry) {
  // Until the blocks exist, edges join instructions, and `block` tells which are targets.
  uint32_t from = 0;
  for (const ModuleRun::Edge& jump : jumps_) {
    while (from + 1 < instructions.size() && instructions[from].address < jump.address) ++from;
    const uint32_t to = jump.falls_through && from + 1 < instructions.size() &&
                                instructions[from + 1].address == jump.target
                            ? from + 1
                            : instruction_at(jump.target);
    if (to == none || instructions[from].address != jump.address) continue;
    edges_.push_back({from, to, jump.count});
    instructions[to].block = 1;
  }
  for (uint32_t i = 0; i < instructions.size(); ++i) {
    Instruction& instruction = instructions[i];
    const Operation* above = i > 0 ? &instructions[i - 1].operation : nullptr;
    const bool follows = above != nullptr && above->flow <= Flow::call &&
                         instructions[i - 1].address + above->length == instruction.address;
    if (!follows || instruction.block == 1 || counts_[i] != counts_[i - 1]) {
      blocks.push_back({.first = i, .count = counts_[i]});
      if (follows && instruction.address != entry) edges_.push_back({i - 1, i, counts_[i - 1]});
    }
    instruction.block = static_cast<uint32_t>(blocks.size() - 1);
    Block& block = blocks.back();
    block.end = i + 1;
    block.selects |= instruction.operation.work == Work::selection;
    block.has_vectors |= instruction.operation.is_vector;
  }

  first_edge_into_.assign(blocks.size() + 1, 0);
  for (Edge& edge : edges_) {
    const bool is_from_above =
        edge.to == edge.from + 1 && instructions[edge.from].operation.flow <= Flow::branch;
    edge = {instructions[edge.from].block, instructions[edge.to].block,
            std::min(edge.count, counts_[edge.to])};
    if (is_from_above) blocks[edge.to].from_above += edge.count;
    ++first_edge_into_[edge.to + 1];
  }
  std::partial_sum(first_edge_into_.begin(), first_edge_into_.end(), first_edge_into_.begin());
  std::ranges::sort(edges_, {}, [](const Edge& edge) { return std::pair(edge.to, edge.from); });
}

// A depth-first search ranks the blocks. An edge that does not lead to a higher rank closes a loop.
void FlowGraph::find_loops(uint32_t entry) {
  std::vector<uint32_t> last_edge_from(blocks.size(), none);
  std::vector<uint32_t> sibling(edges_.size());
  for (uint32_t edge = 0; edge < edges_.size(); ++edge) {
    sibling[edge] = std::exchange(last_edge_from[edges_[edge].from], edge);
  }
  std::vector<uint32_t> reached_at(blocks.size(), none);
  std::vector<uint32_t> order;
  std::vector<uint32_t> path;
  auto next_rank = static_cast<uint32_t>(blocks.size());
  const auto reach = [&](uint32_t block) {
    if (reached_at[block] != none) return;
    reached_at[block] = static_cast<uint32_t>(order.size());
    order.push_back(block);
    path.push_back(block);
  };
  for (uint32_t root = 0; root <= blocks.size(); ++root) {
    for (reach(root == 0 ? entry : root - 1); !path.empty();) {
      if (uint32_t& edge = last_edge_from[path.back()]; edge != none) {
        reach(edges_[std::exchange(edge, sibling[edge])].to);
      } else {
        blocks[path.back()].rank = --next_rank;
        path.pop_back();
      }
    }
  }
  // Inner loops come first.
  for (auto block = order.rbegin(); block != order.rend(); ++block) gather_loop(*block, reached_at);
}

// Walks back from the edges that close the loop, within what the search reached from its header.
void FlowGraph::gather_loop(uint32_t header, const std::vector<uint32_t>& reached_at) {
  std::vector<uint32_t> pending;
  const auto walk_back_from = [&](uint32_t block) {
    for (const Edge& edge : edges_into(block)) {
      if (reached_at[edge.from] >= reached_at[header] &&
          blocks[edge.from].rank >= blocks[header].rank) {
        pending.push_back(edge.from);
      }
    }
  };
  walk_back_from(header);
  if (!pending.empty()) blocks[header].loop = header;
  while (!pending.empty()) {
    uint32_t block = pending.back();
    pending.pop_back();
    if (blocks[block].loop == none) {
      blocks[block].loop = header;
    } else {
      block = blocks[block].loop;
      while (blocks[block].outer_loop != none) block = blocks[block].outer_loop;
      if (block == header) continue;
      blocks[block].outer_loop = header;
    }
    walk_back_from(block);
  }
}

// Vectors in a loop that makes calls, or holds other loops, come from copying structures.
void FlowGraph::describe_loops() {
  for (const Edge& edge : edges_) {
    Block& from = blocks[edge.from];
    from.leaves_loop |= from.loop != none && !is_in_loop(edge.to, from.loop);
  }
  for (const Block& block : blocks) {
    if (block.loop != none && block.has_vectors) blocks[block.loop].is_vectorised_loop = true;
  }
  for (const Block& block : blocks) {
    if (block.outer_loop != none) blocks[block.outer_loop].is_vectorised_loop = false;
    if (block.loop == none || !blocks[block.loop].is_vectorised_loop) continue;
    for (uint32_t i = block.first; i < block.end; ++i) {
      if (instructions[i].operation.flow == Flow::call)
        blocks[block.loop].is_vectorised_loop = false;
    }
  }
}

}  // namespace tally
