#include "collect/sample/recorder.h"

#include <algorithm>

#include "base/error.h"
#include "base/reversed.h"
#include "collect/sample/locks/lock_names.h"
#include "processor/instruction_set.h"
#include "profile/markers.h"

namespace tally {
namespace {

// So that the instructions that matter can be listed after a rebuild. The budget keeps a short
// profile small.
void keep_hot_code(Profile& profile, const std::map<ModuleId, ElfFile>& files) {
  const size_t samples_column = profile.find_event("samples").value_or(0);
  std::map<FunctionId, uint64_t> samples;
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    const FunctionId function = profile.locations[profile.self_costs.key(row).location].function;
    samples[function] += profile.self_costs.values(row)[samples_column];
  }
  std::vector<std::pair<FunctionId, uint64_t>> hottest(samples.begin(), samples.end());
  std::ranges::stable_sort(hottest, std::greater(), &std::pair<FunctionId, uint64_t>::second);

  uint64_t budget = 8192 + 16 * profile.samples.size();
  std::map<std::pair<ModuleId, uint64_t>, std::string> kept;
  for (const auto& [id, count] : hottest) {
    const Function& function = profile.functions[id];
    const bool is_worth_it = function.file && count * 200 >= profile.samples.size();
    if (!is_worth_it || function.size > budget || !files.contains(function.module)) continue;
    budget -= function.size;
    kept[{function.module, function.address}] =
        files.at(function.module).bytes_at(function.address).substr(0, function.size);
  }
  for (auto& [place, bytes] : kept) {
    const auto* instructions = processor::instruction_set(files.at(place.first).header().e_machine);
    if (instructions == nullptr) continue;
    profile.modules[place.first].machine = instructions->machine;
    std::vector<CodeRange>& code = profile.modules[place.first].code;
    const bool overlaps =
        !code.empty() && code.back().address + code.back().bytes.size() > place.second;
    if (!bytes.empty() && !overlaps) code.push_back({place.second, std::move(bytes)});
  }
}

// For all the events that a recorder can have, in their order.
std::array<uint64_t, 4> values_of_sample(uint64_t weight, bool waits) {
  return {weight, waits ? 0 : weight, 1, waits ? 0U : 1U};
}

}  // namespace

Recorder::Recorder(Profile& profile, RunId run, const Event& event, const SampleOptions& options)
    : profile_(profile),
      run_(run),
      wall_(options.wall),
      start_time_(monotonic_time()),
      regions_(builder_),
      processes_(profile, run, !options.whole_system, nullptr),
      generated_(builder_, processes_, nullptr) {
  if (wall_) profile.events.push_back({"wall_time", "nanoseconds", Accuracy::sampled});
  profile.events.push_back(event);
  profile.events.push_back({"samples", "count", Accuracy::sampled});
  if (wall_) profile.events.push_back({event.name + "_samples", "count", Accuracy::sampled});
}

Recorder::Recorder(Profile& profile, RunId run, const PastRun& past)
    : profile_(profile),
      run_(run),
      processes_(profile, run, false, &past),
      generated_(builder_, processes_, &past) {}

size_t Recorder::add(const Sample& sample) {
  const bool waits =
      sample.state == Sample::State::waiting || sample.state == Sample::State::waiting_for_cpu;
  const auto all_values = values_of_sample(sample.weight, waits);
  add(sample, std::span(all_values).subspan(wall_ ? 0 : 1, profile_.events.size()));

  ++(waits ? summary_.waiting_samples : summary_.running_samples);
  (waits ? summary_.waiting_time : summary_.sampled_weight) += sample.weight;
  if (!waits) sampled_threads_.insert(sample.task.thread);
  return profile_.samples.size() - 1;
}

void Recorder::move_wait(size_t sample, uint64_t weight, LockWaitId wait) {
  const auto values = values_of_sample(weight, true);
  uint32_t& row = profile_.samples[sample].stack_cost_row;
  const std::span<uint64_t> sums = profile_.stack_costs.values(row);
  std::ranges::transform(sums, values, sums.begin(), std::minus());
  StackCost key = profile_.stack_costs.key(row);
  key.wait = wait;
  row = builder_.add(key, values);
}

void Recorder::add(const Sample& sample, std::span<const uint64_t> values) {
  StackCost key{
      .stack = intern_stack(sample), .thread = processes_.row_of(sample.task), .wait = sample.wait};
  if (regions_) key.region = regions_->region_at(sample.task.thread, sample.time);
  builder_.add(SelfCost{profile_.stacks[key.stack].location, key.thread}, values);
  const uint64_t start = start_time_.value_or(sample.time);
  start_time_ = start;
  profile_.samples.push_back({std::max(sample.time, start) - start, builder_.add(key, values)});
  if (sample.user_stack != nullptr && sample.user_stack->is_cut) ++summary_.cut_stacks;
}

StackId Recorder::intern_stack(const Sample& sample) {
  StackId stack;
  if (sample.user_stack != nullptr) {
    if (sample.user_stack->is_cut) stack = with_marker(stack, cut_stack_marker);
    for (const auto& frame : reversed(sample.user_stack->frames)) {
      stack = builder_.stack(stack, location_of(frame, sample));
    }
  }
  if (sample.state == Sample::State::in_kernel) {
    const ModuleId kernel = builder_.module(kernel_marker);
    if (sample.kernel_frames.empty()) stack = with_marker(stack, kernel_marker, kernel);
    for (const uint64_t address : reversed(sample.kernel_frames)) {
      stack = builder_.stack(stack, builder_.location({kernel, address}));
    }
  }
  if (sample.state == Sample::State::waiting_for_cpu) return with_marker(stack, no_cpu_marker);
  return stack ? stack : with_marker(stack, unknown_marker);
}

StackId Recorder::with_marker(StackId caller, std::string_view name, ModuleId module) {
  return builder_.stack(caller, marker_location(builder_, name, module));
}

LocationId Recorder::location_of(const UserStack::Frame& frame, const Sample& sample) {
  const CodeFile* file = frame.mapping.file;
  if (file == nullptr) return marker_location(builder_, unknown_marker);
  ModuleId& module = modules_[file];
  if (!module) module = builder_.module(file->path(), file->build_id());
  if (file->is_generated()) {
    return generated_.location_of(module, sample.task.process, frame.address, sample.time);
  }
  return builder_.location({module, frame.address - frame.mapping.bias});
}

void Recorder::count_threads() {
  summary_.threads = processes_.list_living_threads();
  summary_.sampled_threads = sampled_threads_.size();
}

Naming Recorder::finish(bool all_lines, const PastKernel* kernel) {
  std::ranges::stable_sort(profile_.samples, {}, &TimedSample::time);
  std::vector<std::string>& notes = profile_.runs[run_].notes;
  if (regions_) regions_->finish(notes);
  generated_.finish();
  if (!name_kernel_functions(builder_, kernel)) {
    notes.emplace_back(
        kernel != nullptr
            ? "the symbols of that kernel are hidden, or not here nor in perf's build-id cache"
            : "the kernel hides its symbols; run as root, or lower kernel.kptr_restrict");
  }
  Naming naming;
  // Unpacking debug information takes about 10 ns a byte. This keeps it to a few percent of the
  // run.
  if (!all_lines) naming.library_debug_budget = summary_.cpu_time / 500;
  modules_.insert(futexes_.modules().begin(), futexes_.modules().end());
  for (const auto& [file, module] : modules_) {
    if (file->is_unreadable()) {
      notes.push_back(fmt::format(
          "{} has no names: it was replaced, or is not a readable 64-bit binary{}", file->path(),
          kernel != nullptr ? "; name it with --binary, or bring it with 'perf archive'" : ""));
    }
    if (auto held = file->reopen()) naming.held_files.emplace(module, std::move(*held));
  }
  naming.afterwards = [files = naming.held_files, futexes = futexes_.all()](Profile& named) {
    keep_hot_code(named, files);
    name_locks(named, futexes, files);
  };
  return naming;
}

}  // namespace tally
