#include "symbols/lines/flow_graph.h"

#include <algorithm>
#include <numeric>

namespace tally {

using processor::Flow;
using processor::Operation;

void FlowGraph::build(std::span<const SpanRows> spans, ModuleRun& run, bool decodes_all) {
  run_ = &run;
  instructions.clear();
  blocks.clear();
  counts_.clear();
  jumps_.clear();
  edges_.clear();
  for (const SpanRows& rows : spans) add_instructions(rows);
  if (instructions.empty()) return;
  first_address_ = instructions.front().address;
  code_ = run.binary.bytes_at(first_address_);
  for (uint32_t i = 0; decodes_all && i < instructions.size(); ++i)
    instructions[i].operation = decode(i);
  const uint64_t entry = spans.front().span->entry;
  cut_into_blocks(entry);
  index_edges();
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

std::string_view FlowGraph::code_at(uint32_t instruction) const {
  const uint64_t address = instructions[instruction].address;
  return address - first_address_ < code_.size() ? code_.substr(address - first_address_)
                                                 : run_->binary.bytes_at(address);
}

Operation FlowGraph::decode(uint32_t instruction) const {
  return run_->reader.read(code_at(instruction), instructions[instruction].address);
}

bool FlowGraph::is_vector_operation(uint32_t instruction) const {
  return processor::may_be_vector_operation(code_at(instruction)) && decode(instruction).is_vector;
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

void FlowGraph::add_instructions(const SpanRows& rows) {
  auto part = rows.parts.begin();
  for (const auto& [address, count] : run_->instructions_in(rows.span->code)) {
    while (part != rows.parts.end() && part->row->code.end <= address) ++part;
    const bool has_line = part != rows.parts.end() && part->row->code.contains(address);
    instructions.push_back({.address = address, .part = has_line ? &*part : nullptr});
    counts_.push_back(count);
  }
  const auto edges = run_->edges_from(rows.span->code);
  jumps_.insert(jumps_.end(), edges.begin(), edges.end());
}

// What no jump brings to an instruction has fallen through to it, or else follows a return.
void FlowGraph::cut_into_blocks(uint64_t entry) {
  struct Jumps {
    uint64_t arriving = 0;
    bool arrive = false;
    bool leave = false;
    bool may_fall_through = false;
  };
  std::vector<Jumps> jumps(instructions.size());
  uint32_t from = 0;
  for (const ModuleRun::Edge& jump : jumps_) {
    while (from + 1 < instructions.size() && instructions[from].address < jump.address) ++from;
    if (instructions[from].address != jump.address) continue;
    jumps[from].leave = true;
    const bool leads_to_next =
        from + 1 < instructions.size() && instructions[from + 1].address == jump.target;
    const uint32_t to = leads_to_next ? from + 1 : instruction_at(jump.target);
    if (to == none) continue;
    edges_.push_back({from, to, std::min(jump.count, counts_[to])});  // of instructions, for now
    jumps[from].may_fall_through |= jump.falls_through;
    jumps[to].arrive = true;
    if (!jump.falls_through) jumps[to].arriving += jump.count;
  }
  for (uint32_t i = 0; i < instructions.size(); ++i) {
    if (i == 0 || jumps[i - 1].leave || jumps[i].arrive || counts_[i] != counts_[i - 1] ||
        instructions[i].address == entry) {
      Block& block = blocks.emplace_back(Block{.first = i, .count = counts_[i]});
      const bool can_follow = i > 0 && instructions[i].address != entry &&
                              (!jumps[i - 1].leave || jumps[i - 1].may_fall_through);
      if (can_follow)
        block.from_above =
            std::min(counts_[i - 1], block.count - std::min(block.count, jumps[i].arriving));
      block.follows_code = can_follow && (block.from_above > 0 || jumps[i - 1].leave);
      if (block.follows_code && !jumps[i - 1].leave) edges_.push_back({i - 1, i, block.from_above});
    }
    instructions[i].block = static_cast<uint32_t>(blocks.size() - 1);
    blocks.back().end = i + 1;
  }
}

void FlowGraph::index_edges() {
  first_edge_into_.assign(blocks.size() + 1, 0);
  for (Edge& edge : edges_) {
    edge = {instructions[edge.from].block, instructions[edge.to].block, edge.count};
    ++first_edge_into_[edge.to + 1];
  }
  std::partial_sum(first_edge_into_.begin(), first_edge_into_.end(), first_edge_into_.begin());
  std::ranges::sort(edges_, {},
                    [](const Edge& edge) { return uint64_t{edge.to} << 32 | edge.from; });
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
    for (uint32_t i = block.first; block.loop != none && i < block.end; ++i) {
      if (is_vector_operation(i)) blocks[block.loop].is_vectorised_loop = true;
    }
  }
  for (const Block& block : blocks) {
    if (block.outer_loop != none) blocks[block.outer_loop].is_vectorised_loop = false;
    if (block.loop == none || !blocks[block.loop].is_vectorised_loop) continue;
    for (uint32_t i = block.first; i < block.end; ++i) {
      if (decode(i).flow == Flow::call) blocks[block.loop].is_vectorised_loop = false;
    }
  }
}

}  // namespace tally
