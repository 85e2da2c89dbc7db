#include <fmt/core.h>

#include <numeric>

#include "analysis/estimated_stacks.h"
#include "analysis/lookup.h"
#include "profile/numbers.h"
#include "views/html/page_data.h"

namespace tally {
namespace {

// Without a node, it stands for all the calls of its caller that were too small for the page.
struct PageStack {
  Id<PageStack> caller;
  StackId node;
};

// The tables that stacks need, with estimated ones for the events that have none.
Profile stacks_to_draw(const Profile& profile) {
  Profile drawn{.events = profile.events,
                .threads = profile.threads,
                .locations = profile.locations,
                .stacks = profile.stacks,
                .stack_costs = profile.stack_costs,
                .samples = profile.samples};
  std::vector<size_t> events(profile.events.size());
  std::iota(events.begin(), events.end(), 0);
  estimate_stacks(profile, events, drawn);
  return drawn;
}

class StackWriter {
public:
  StackWriter(JsonWriter& json, const PagePlan& plan)
      : json_(json), plan_(plan), profile_(stacks_to_draw(plan.profile)) {
    choose_stacks();
  }

  void write_stacks(const InstructionRows& instructions);
  void write_timeline();
  std::vector<std::string> notes;

private:
  void choose_stacks();
  void write_timed_rows(const std::vector<uint32_t>& rows, const std::vector<uint32_t>& samples_in,
                        size_t stride);

  JsonWriter& json_;
  const PagePlan& plan_;
  const Profile profile_;
  Table<PageStack> stacks_;
  std::vector<Id<PageStack>> stack_of_node_;
};

void StackWriter::choose_stacks() {
  constexpr size_t most_values = 1'000'000;
  constexpr size_t values_beside_costs = 4;
  const size_t most = most_values / (plan_.events + values_beside_costs);
  const Costs below = costs_below_nodes(profile_);
  std::vector<double> weights;
  for (size_t node = 0; node < below.rows(); ++node) {
    weights.push_back(plan_.importance(below[node]));
  }
  double too_small = 0;
  if (weights.size() > most) {
    std::vector<double> sorted = weights;
    const auto first_left_out = sorted.begin() + static_cast<ptrdiff_t>(most);
    std::ranges::nth_element(sorted, first_left_out, std::greater<>());
    too_small = *first_left_out;
  }

  std::map<Id<PageStack>, Id<PageStack>> small_calls;
  for (const StackNode& node : profile_.stacks) {
    const StackId id = profile_.stacks.id_of(node);
    Id<PageStack> stack = node.caller ? stack_of_node_[node.caller.index] : Id<PageStack>{};
    if (weights[id.index] > too_small) {
      stack = stacks_.add({stack, id});
    } else if (weights[id.index] > 0 && (!stack || stacks_[stack].node)) {
      Id<PageStack>& folded = small_calls[stack];
      if (!folded) folded = stacks_.add({stack});
      stack = folded;
    }
    stack_of_node_.push_back(stack);
  }
  if (small_calls.empty()) return;
  notes.push_back(
      fmt::format("the flame graph and selections in the timeline show stacks of up to {:.2g}% as "
                  "[small calls]",
                  100 * too_small));
}

void StackWriter::write_stacks(const InstructionRows& instructions) {
  Costs self(stacks_.size(), plan_.events);
  for (size_t row = 0; row < profile_.stack_costs.size(); ++row) {
    const Id<PageStack> stack = stack_of_node_[profile_.stack_costs.key(row).stack.index];
    if (stack) self.add(stack.index, profile_.stack_costs.values(row));
  }
  const std::vector<bool> outermost =
      outermost_nodes(profile_, functions_of_nodes(profile_), plan_.profile.functions.size());
  const auto location_of = [&](StackId node) {
    return node ? profile_.stacks[node].location : LocationId{};
  };
  using Row = const PageStack&;
  json_.key("stacks").begin_object();
  // No caller is row -1, which the unsigned subtraction arrives at too.
  Columns(json_, stacks_)
      .add("up", [&](Row row) { return stacks_.id_of(row).index - row.caller.index; })
      .add("place", [&](Row row) { return plan_.place_of(location_of(row.node)); })
      .add_costs("self", plan_.events, [&](Row row) { return self[stacks_.id_of(row).index]; });

  // Only a selection in the timeline needs the rest.
  const Table<PageStack> none;
  Columns(json_, profile_.samples.empty() ? none : stacks_)
      .add("outermost", [&](Row row) { return row.node && outermost[row.node.index]; })
      .add("call",
           [&](Row row) {
             const StackId caller = row.node ? profile_.stacks[row.node].caller : StackId{};
             return plan_.call_of(location_of(caller),
                                  function_at(profile_, location_of(row.node)));
           })
      .add("instruction", [&](Row row) {
        return row.node ? instructions[location_of(row.node).index] : Id<PageInstruction>{};
      });
  json_.end_object();
}

// An event that the samples do not account for, such as a counted one, gets an empty column.
void StackWriter::write_timed_rows(const std::vector<uint32_t>& rows,
                                   const std::vector<uint32_t>& samples_in, size_t stride) {
  const CostTable<StackCost>& costs = profile_.stack_costs;
  json_.key("rows").begin_object();
  Columns(json_, rows)
      .add("stack", [&](uint32_t row) { return stack_of_node_[costs.key(row).stack.index]; })
      .add("thread", [&](uint32_t row) { return costs.key(row).thread.index + 1; });
  json_.key("cost").begin_array();
  for (size_t event = 0; event < plan_.events; ++event) {
    const auto has_cost = [&](uint32_t row) { return costs.values(row)[event] > 0; };
    json_.begin_array();
    if (std::ranges::any_of(rows, has_cost)) {
      for (const uint32_t row : rows) {
        json_.real(share_of(costs.values(row)[event], samples_in[row]) *
                   static_cast<double>(stride));
      }
    }
    json_.end_array();
  }
  json_.end_array().end_object();
}

void StackWriter::write_timeline() {
  constexpr size_t most_samples = 400'000;
  json_.key("timeline");
  if (profile_.samples.empty()) {
    json_.null();
    return;
  }
  std::vector<uint32_t> samples_in(profile_.stack_costs.size());
  for (const TimedSample& sample : profile_.samples) ++samples_in[sample.stack_cost_row];

  // Thinning each thread by itself keeps threads that take turns from falling out of step with it.
  const size_t stride = (profile_.samples.size() + most_samples - 1) / most_samples;
  std::vector<size_t> seen(profile_.threads.size() + 1);
  std::vector<TimedSample> samples = profile_.samples;
  std::ranges::stable_sort(samples, {}, &TimedSample::time);
  std::erase_if(samples, [&](const TimedSample& sample) {
    return seen[profile_.stack_costs.key(sample.stack_cost_row).thread.index + 1]++ % stride != 0;
  });
  if (stride > 1) notes.push_back(fmt::format("the timeline holds 1 in {} samples", stride));

  Numbering numbers;
  std::vector<uint32_t> rows;
  uint64_t time = 0;
  json_.begin_object().key("samples").begin_object();
  Columns(json_, samples)
      .add("delay",
           [&](const TimedSample& sample) {
             const uint64_t microseconds = sample.time / 1000;
             return microseconds - std::exchange(time, microseconds);
           })
      .add("row", [&](const TimedSample& sample) {
        const auto [number, is_new] = numbers.number(sample.stack_cost_row);
        if (is_new) rows.push_back(sample.stack_cost_row);
        return number;
      });
  json_.end_object();
  write_timed_rows(rows, samples_in, stride);
  // The first stands for samples that have no thread.
  const std::vector<uint32_t> threads = row_numbers(seen.size());
  Columns(json_, threads).add("threads", [&](uint32_t row) {
    return thread_label(plan_.profile, {row - 1});
  });
  json_.end_object();
}

}  // namespace

std::vector<std::string> write_stacks(JsonWriter& json, const PagePlan& plan,
                                      const InstructionRows& instructions) {
  StackWriter writer(json, plan);
  writer.write_stacks(instructions);
  writer.write_timeline();
  return std::move(writer.notes);
}

}  // namespace tally
