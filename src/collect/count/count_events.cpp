#include "collect/count/count_events.h"

#include "base/error.h"

namespace tally {

using namespace recording;

CountEvents::CountEvents(const CountOptions& options) : options_(options) {
  const auto add = [&](CountedEvent source, const char* name, Accuracy kind, uint64_t cycles = 0) {
    events_.push_back({.name = name, .kind = kind});
    sources_.push_back(source);
    cycles_.push_back(cycles);
  };
  const Latencies& latency = options.latencies;
  add(instructions, "instructions", Accuracy::exact, 1);
  if (options.engine.simulates_caches) {
    add(data_reads, "data_reads", Accuracy::exact);
    add(data_writes, "data_writes", Accuracy::exact);
    add(i1_misses, "i1_misses", Accuracy::simulated, latency.first_level_miss);
    add(d1_read_misses, "d1_read_misses", Accuracy::simulated, latency.first_level_miss);
    add(d1_write_misses, "d1_write_misses", Accuracy::simulated, latency.first_level_miss);
    add(ll_instruction_misses, "ll_instruction_misses", Accuracy::simulated,
        latency.last_level_miss);
    add(ll_read_misses, "ll_read_misses", Accuracy::simulated, latency.last_level_miss);
    add(ll_write_misses, "ll_write_misses", Accuracy::simulated, latency.last_level_miss);
  }
  if (options.engine.simulates_branches) {
    add(conditional_branches, "conditional_branches", Accuracy::exact);
    add(conditional_mispredictions, "conditional_mispredictions", Accuracy::simulated,
        latency.misprediction);
    add(indirect_branches, "indirect_branches", Accuracy::exact);
    add(indirect_mispredictions, "indirect_mispredictions", Accuracy::simulated,
        latency.misprediction);
  }
  if (options.engine.charges_data) {
    add(false_sharing, "false_sharing", Accuracy::simulated);
    add(true_sharing, "true_sharing", Accuracy::simulated);
  }
  if (options.engine.simulates())
    events_.push_back({.name = "estimated_cycles", .kind = Accuracy::estimated});
  values_.resize(events_.size());
}

std::span<const uint64_t> CountEvents::convert_simulated(std::span<const uint64_t> counted) {
  uint64_t cycles = 0;
  for (size_t event = 0; event < sources_.size(); ++event) {
    values_[event] = counted[sources_[event]];
    cycles += values_[event] * cycles_[event];
  }
  values_.back() = cycles;
  return values_;
}

EngineSettings CountEvents::engine_settings() const {
  EngineSettings engine = options_.engine;
  for (size_t event = 0; event < sources_.size(); ++event)
    engine.cycles[sources_[event]] = static_cast<uint32_t>(cycles_[event]);
  return engine;
}

std::map<std::string, std::string> CountEvents::settings() const {
  const EngineSettings& engine = options_.engine;
  std::map<std::string, std::string> settings{{"repeatable", engine.is_repeatable ? "yes" : "no"}};
  if (!engine.instruments_at_start) settings["paused"] = "yes";
  for (const std::string& glob : options_.triggers.toggle) {
    std::string& globs = settings["toggle-collect"];
    globs += (globs.empty() ? "" : " ") + glob;
  }
  if (engine.simulates_caches) {
    settings["I1"] = describe_cache(engine.i1);
    settings["D1"] = describe_cache(engine.d1);
    settings["LL"] = describe_cache(engine.ll);
  }
  if (engine.simulates()) options_.latencies.store(settings);
  return settings;
}

}  // namespace tally
