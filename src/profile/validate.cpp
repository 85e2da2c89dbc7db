#include "profile/validate.h"

#include "base/error.h"

namespace tally {
namespace {

class Validator {
public:
  Validator(std::string_view name, const Profile& profile) : name_(name), profile_(profile) {}

  template <typename Rows>
  void check_table(std::string_view table, const Rows& rows) const {
    uint32_t index = 0;
    for (const auto& row : rows) {
      if (!is_valid(row, index)) {
        fail("{}: corrupt profile: row {} of its {} is inconsistent", name_, index, table);
      }
      ++index;
    }
  }

  template <typename Key>
  void check_table(std::string_view table, const CostTable<Key>& rows) const {
    if (!rows.empty() && rows.width() != profile_.events.size()) {
      fail("{}: corrupt profile: its {} have {} values for {} events", name_, table, rows.width(),
           profile_.events.size());
    }
    check_table(table, rows.keys());
  }

private:
  bool exists(RunId id) const { return id.index < profile_.runs.size(); }
  bool exists(ProcessId id) const { return id.index < profile_.processes.size(); }
  bool exists(ThreadId id) const { return id.index < profile_.threads.size(); }
  bool exists(ModuleId id) const { return id.index < profile_.modules.size(); }
  bool exists(FileId id) const { return id.index < profile_.files.size(); }
  bool exists(FunctionId id) const { return id.index < profile_.functions.size(); }
  bool exists(PositionId id) const { return id.index < profile_.positions.size(); }
  bool exists(LocationId id) const { return id.index < profile_.locations.size(); }
  bool exists(StackId id) const { return id.index < profile_.stacks.size(); }
  bool exists(RegionId id) const { return id.index < profile_.regions.size(); }
  bool exists(DataTypeId id) const { return id.index < profile_.data_types.size(); }
  bool exists(DataObjectId id) const { return id.index < profile_.data_objects.size(); }
  bool exists(LockId id) const { return id.index < profile_.locks.size(); }
  bool exists(LockWaitId id) const { return id.index < profile_.lock_waits.size(); }
  bool exist_or_none(auto... ids) const { return ((!ids || exists(ids)) && ...); }
  static bool precedes(auto parent, uint32_t index) { return !parent || parent.index < index; }

  static bool is_valid(const Event& row, uint32_t) { return row.kind <= Accuracy::estimated; }
  bool is_valid(const Process& row, uint32_t) const { return exists(row.run); }
  bool is_valid(const Thread& row, uint32_t) const { return exists(row.process); }
  static bool is_valid(const Module& row, uint32_t) {
    uint64_t end = 0;
    for (const CodeRange& range : row.code) {
      if (range.address < end || range.bytes.size() > UINT64_MAX - range.address) return false;
      end = range.address + range.bytes.size();
    }
    return row.machine <= processor::Machine::aarch64;
  }
  bool is_valid(const Function& row, uint32_t) const { return exist_or_none(row.module, row.file); }
  bool is_valid(const Position& row, uint32_t index) const {
    return exists(row.function) && exist_or_none(row.file) && precedes(row.inlined_at, index);
  }
  bool is_valid(const Location& row, uint32_t) const {
    return exist_or_none(row.module, row.function, row.position);
  }
  bool is_valid(const SelfCost& row, uint32_t) const {
    return exists(row.location) && exist_or_none(row.thread);
  }
  bool is_valid(const Arc& row, uint32_t) const {
    return exists(row.callee) && exist_or_none(row.site, row.thread);
  }
  bool is_valid(const BranchEdge& row, uint32_t) const {
    return exists(row.from) && exists(row.to) && row.kind <= BranchKind::jump;
  }
  bool is_valid(const LineCount& row, uint32_t) const {
    return exists(row.function) && exists(row.file) && row.kind <= CountKind::vector_passes;
  }
  bool is_valid(const StackNode& row, uint32_t index) const {
    return exists(row.location) && precedes(row.caller, index);
  }
  bool is_valid(const StackCost& row, uint32_t) const {
    return exists(row.stack) && exist_or_none(row.thread, row.region, row.wait);
  }
  bool is_valid(const Lock& row, uint32_t) const {
    return row.kind <= LockKind::condition && exist_or_none(row.module, row.file);
  }
  bool is_valid(const LockWait& row, uint32_t) const {
    return exists(row.lock) && row.state <= HolderState::woken &&
           (row.state < HolderState::running ? !row.holder : exists(row.holder));
  }
  bool is_valid(const TimedSample& row, uint32_t) const {
    return row.stack_cost_row < profile_.stack_costs.size();
  }
  static bool is_valid(const Region& row, uint32_t index) { return precedes(row.parent, index); }
  bool is_valid(const RegionCost& row, uint32_t) const {
    return exists(row.region) && exist_or_none(row.thread);
  }
  bool is_valid(const CallDuration& row, uint32_t) const { return exists(row.function); }
  bool is_valid(const RankSpread& row, uint32_t) const {
    return exist_or_none(row.function) && row.event < profile_.events.size() && row.ranks > 0;
  }
  bool is_valid(const ProcessHeap& row, uint32_t) const {
    return exists(row.process) && row.clock <= HeapClock::instructions &&
           row.start_time <= row.peak_time && row.peak_time <= row.end_time;
  }
  bool is_valid(const HeapSpan& row, uint32_t) const {
    return row.stack_cost_row < profile_.stack_costs.size() && row.from <= row.until;
  }
  bool is_valid(const HeapFigure& row, uint32_t) const {
    return row.stack_cost_row < profile_.stack_costs.size() &&
           row.kind <= HeapFigure::Kind::mapped_bytes;
  }
  bool is_valid(const Benchmark& row, uint32_t) const {
    check_table("benchmarks' branches", row.branches);
    check_table("benchmarks' line counts", row.line_counts);
    if (row.outcome > BenchmarkOutcome::failed) return false;
    if (!row.thread) return row.outcome != BenchmarkOutcome::measured && row.iterations == 0;
    return exists(row.thread) && row.iterations > 0 && row.totals.size() == profile_.events.size();
  }
  bool is_valid(const DataType& row, uint32_t) const {
    uint64_t end = 0;
    for (const DataMember& member : row.members) {
      if (member.offset < end || member.offset > row.size || member.size > row.size - member.offset)
        return false;
      end = member.offset + member.size;
    }
    return exist_or_none(row.file);
  }
  bool is_valid(const DataObject& row, uint32_t) const {
    return row.kind <= DataKind::file && exist_or_none(row.module, row.file) &&
           std::ranges::all_of(row.calls,
                               [&](AllocatingCall call) { return exists(call.location); });
  }
  bool is_valid(const DataCost& row, uint32_t) const {
    return exists(row.location) && exists(row.object) && exist_or_none(row.thread, row.type) &&
           row.used_bytes <= row.fetched_bytes;
  }
  bool is_valid(const LineTransfer& row, uint32_t) const {
    return exists(row.location) && exists(row.object) && exists(row.writer_object) &&
           exist_or_none(row.thread, row.type, row.writer_location, row.writer_thread,
                         row.writer_type);
  }

  std::string_view name_;
  const Profile& profile_;
};

}  // namespace

void validate(std::string_view name, const Profile& profile) {
  const Validator validator(name, profile);
  validator.check_table("events", profile.events);
  validator.check_table("processes", profile.processes);
  validator.check_table("threads", profile.threads);
  validator.check_table("modules", profile.modules);
  validator.check_table("functions", profile.functions);
  validator.check_table("positions", profile.positions);
  validator.check_table("locations", profile.locations);
  validator.check_table("self costs", profile.self_costs);
  validator.check_table("arcs", profile.arcs);
  validator.check_table("call sites", profile.call_sites);
  validator.check_table("branches", profile.branches);
  validator.check_table("line counts", profile.line_counts);
  validator.check_table("stacks", profile.stacks);
  validator.check_table("stack costs", profile.stack_costs);
  validator.check_table("samples", profile.samples);
  validator.check_table("locks", profile.locks);
  validator.check_table("lock waits", profile.lock_waits);
  validator.check_table("regions", profile.regions);
  validator.check_table("region costs", profile.region_costs);
  validator.check_table("call durations", profile.call_durations);
  validator.check_table("rank spreads", profile.rank_spreads);
  validator.check_table("heaps", profile.heaps);
  validator.check_table("heap spans", profile.heap_spans);
  validator.check_table("heap figures", profile.heap_figures);
  validator.check_table("benchmarks", profile.benchmarks);
  validator.check_table("data types", profile.data_types);
  validator.check_table("data objects", profile.data_objects);
  validator.check_table("data costs", profile.data_costs);
  validator.check_table("line transfers", profile.line_transfers);
}

}  // namespace tally
