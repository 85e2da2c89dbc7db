#pragma once

#include <random>
#include <string>
#include <vector>

#include "profile/profile_builder.h"

namespace tally {

// Runs a made-up program in two threads, and records it both as arcs and as stacks. Function i is
// "fi". Those from `first_system` on are the system's, and the third place of each is inlined from
// a system header. The second place of the last may be the user's code, inlined as a comparison is.
class RandomRun {
public:
  static constexpr uint32_t function_count = 8;
  static constexpr uint32_t first_system = 5;
  static constexpr FileId own_file{0};

  struct Step {
    std::vector<LocationId> frames;  // the outermost first
    uint64_t cost = 0;
    ThreadId thread;
  };

  RandomRun(uint64_t seed, bool recursive, bool has_inlined_callback = false)
      : random_(seed), recursive_(recursive), has_inlined_callback_(has_inlined_callback) {
    both_.events = {{"instructions"}};
    both_.has_call_counts = true;
    both_.runs.add({"count"});
    ProfileBuilder builder(both_);
    add_code(builder);
    const ProcessId process = both_.processes.add({{0}, 1});
    for (const uint32_t tid : {1, 2}) {
      thread_ = both_.threads.add({process, tid});
      call(builder, {}, 0);
    }
  }

  const std::vector<Step>& steps() const { return steps_; }
  bool has_inlined_callback() const { return has_inlined_callback_; }
  const Profile& both() const { return both_; }
  Profile arcs_only() const {
    Profile profile = both_;
    profile.stacks = {};
    profile.stack_costs = {};
    return profile;
  }
  Profile stacks_only() const {
    Profile profile = both_;
    profile.arcs = {};
    profile.has_call_counts = false;
    return profile;
  }
  // As the engine records them: beside arcs, and ending in the function's entry.
  Profile counted_stacks() const {
    Profile profile = both_;
    ProfileBuilder builder(profile);
    for (size_t row = 0; row < profile.stack_costs.size(); ++row) {
      StackId& stack = profile.stack_costs.key(row).stack;
      const StackNode node = profile.stacks[stack];
      stack = builder.stack(node.caller, {node.location.index / places * places});
    }
    return profile;
  }

  bool passes_through(const Step& step, uint32_t function) const {
    for (const LocationId frame : step.frames) {
      if (both_.locations[frame].function.index == function) return true;
    }
    return false;
  }
  uint64_t inclusive(uint32_t function) const {
    uint64_t sum = 0;
    for (const Step& step : steps_) sum += passes_through(step, function) ? step.cost : 0;
    return sum;
  }

private:
  static constexpr uint32_t places = 3;

  void add_code(ProfileBuilder& builder) {
    const ModuleId modules[] = {builder.module("/home/user/app"),
                                builder.module("/usr/lib/libx.so.1")};
    const FileId files[] = {builder.file("/home/user/app.c"),
                            builder.file(has_inlined_callback_ ? "/usr/include/x.h" : "x/x.c")};
    for (uint32_t index = 0; index < function_count; ++index) {
      const bool is_system = index >= first_system;
      const std::string name = "f" + std::to_string(index);
      builder.function({name, name, modules[is_system && !has_inlined_callback_], files[is_system],
                        10 * index + 1, 0x100 * (index + 1), places});
    }
    const FunctionId helper =
        builder.function({"helper", "", modules[0], builder.file("/usr/include/h.h"), 1});
    const FunctionId callback = builder.function({"callback", "", modules[0], files[0], 100});
    for (uint32_t index = 0; index < function_count * places; ++index) {
      const FunctionId id{index / places};
      const Function function = both_.functions[id];
      PositionId position = builder.position({id, function.file, function.line + index % places});
      if (index % places == 2)
        position = builder.position({helper, both_.functions[helper].file, 2, 0, position});
      if (has_inlined_callback_ && index == function_count * places - 2)
        position = builder.position({callback, files[0], 101, 0, position});
      builder.location({function.module, function.address + index % places, id, position});
    }
  }

  uint64_t call(ProfileBuilder& builder, LocationId site, uint32_t function) {
    const bool is_outermost = !passes_through({frames_}, function);
    uint64_t inclusive = 0;
    for (uint32_t place = 0; place < places; ++place) {
      const LocationId here{function * places + place};
      frames_.push_back(here);
      const uint64_t cost = 1000 + random_() % 9000;
      StackId stack;
      for (const LocationId frame : frames_) stack = builder.stack(stack, frame);
      builder.add(SelfCost{here, thread_}, {&cost, 1});
      builder.add(StackCost{stack, thread_}, {&cost, 1});
      steps_.push_back({frames_, cost, thread_});
      inclusive += cost;
      const uint32_t callee = random_() % function_count;
      if (frames_.size() < 5 && (recursive_ || callee > function))
        inclusive += call(builder, here, callee);
      frames_.pop_back();
    }
    const uint64_t value = is_outermost ? inclusive : 0;
    builder.add(Arc{site, {function * places}, thread_, site ? 1U : 0U}, {&value, 1});
    return inclusive;
  }

  std::mt19937_64 random_;
  bool recursive_;
  bool has_inlined_callback_;
  ThreadId thread_;
  Profile both_;
  std::vector<LocationId> frames_;
  std::vector<Step> steps_;
};

}  // namespace tally
