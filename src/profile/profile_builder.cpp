#include "profile/profile_builder.h"

#include <tsl/robin_set.h>

#include <tuple>

namespace tally {
namespace {

// What makes two rows the same row.
auto identity(const Module& row) { return std::tie(row.path, row.build_id); }
auto identity(const SourceFile& row) { return std::tie(row.path); }
auto identity(const Function& row) {
  return std::tie(row.name, row.symbol, row.module, row.file, row.line, row.address, row.size);
}
auto identity(const Position& row) {
  return std::tie(row.function, row.file, row.line, row.discriminator, row.inlined_at);
}
auto identity(const Location& row) {
  return std::tie(row.module, row.address, row.function, row.position);
}
auto identity(const StackNode& row) { return std::tie(row.caller, row.location); }
auto identity(const Region& row) { return std::tie(row.parent, row.name); }
auto identity(const SelfCost& row) { return std::tie(row.location, row.thread); }
auto identity(const Arc& row) { return std::tie(row.site, row.callee, row.thread); }
auto identity(const RegionCost& row) { return std::tie(row.region, row.thread); }
auto identity(const StackCost& row) {
  return std::tie(row.stack, row.thread, row.region, row.wait);
}
auto identity(const Lock& row) { return std::tie(row.kind, row.name, row.module, row.address); }
auto identity(const LockWait& row) { return std::tie(row.lock, row.state, row.holder); }
auto identity(const BranchEdge& row) { return std::tie(row.from, row.to, row.kind); }
auto identity(const LineCount& row) { return std::tie(row.function, row.file, row.line); }
auto identity(const CallDuration& row) { return std::tie(row.function, row.nanoseconds); }
auto identity(const HeapFigure& row) {
  return std::tie(row.stack_cost_row, row.kind, row.least, row.most);
}
auto identity(const DataType& row) {
  return std::tie(row.name, row.size, row.file, row.line, row.members);
}
auto identity(const DataObject& row) {
  return std::tie(row.kind, row.name, row.type_name, row.module, row.file, row.line, row.stride,
                  row.calls);
}
auto identity(const DataCost& row) {
  return std::tie(row.location, row.thread, row.object, row.type, row.offset);
}
auto identity(const LineTransfer& row) {
  return std::tie(row.location, row.thread, row.object, row.type, row.offset, row.is_write,
                  row.writer_location, row.writer_thread, row.writer_object, row.writer_type,
                  row.writer_offset);
}

template <typename Part>
size_t hash_of_part(const Part& part) {
  return std::hash<Part>{}(part);
}
size_t hash_of_part(const std::vector<DataMember>& members) { return members.size(); }
size_t hash_of_part(const std::vector<AllocatingCall>& calls) {
  size_t hash = 0;
  for (const AllocatingCall call : calls) hash = hash * 31 + call.location.index;
  return hash;
}

template <typename Row>
uint32_t hash_of_identity(const Row& row) {
  uint64_t hash = 0;
  const auto mix = [&hash](const auto& part) {
    hash = (hash ^ (hash >> 32) ^ hash_of_part(part)) * 0x9e3779b97f4a7c15;
  };
  std::apply([&](const auto&... parts) { (mix(parts), ...); }, identity(row));
  return hash >> 32;
}

template <typename Row>
const Row& row_at(const Table<Row>& rows, uint32_t row) {
  return rows[{row}];
}
template <typename Row>
const Row& row_at(const CostTable<Row>& rows, uint32_t row) {
  return rows.key(row);
}
template <typename Row>
const Row& row_at(const std::vector<Row>& rows, uint32_t row) {
  return rows[row];
}

// Finds rows by their identity. It holds only their numbers, not copies.
template <typename Rows>
class RowIndex {
public:
  using Row = std::remove_cvref_t<decltype(row_at(std::declval<Rows>(), 0))>;

  explicit RowIndex(const Rows& rows) : rows_(rows), entries_(0, Hash{}, Equal{&rows}) {}

  std::optional<uint32_t> find(const Row& row) {
    for (; indexed_ < rows_.size(); ++indexed_) {
      entries_.insert({indexed_, hash_of_identity(row_at(rows_, indexed_))});
    }
    const auto found = entries_.find(Probe{&row, hash_of_identity(row)});
    return found == entries_.end() ? std::nullopt : std::optional(found->row);
  }

private:
  struct Entry {
    uint32_t row, hash;
  };
  struct Probe {
    const Row* row;
    uint32_t hash;
  };
  struct Hash {
    size_t operator()(const auto& key) const { return key.hash; }
  };
  struct Equal {
    using is_transparent = void;
    const Rows* rows;
    const Row& row_of(Entry entry) const { return row_at(*rows, entry.row); }
    const Row& row_of(Probe probe) const { return *probe.row; }
    bool operator()(const auto& a, const auto& b) const {
      return a.hash == b.hash && identity(row_of(a)) == identity(row_of(b));
    }
  };

  const Rows& rows_;
  tsl::robin_set<Entry, Hash, Equal> entries_;
  uint32_t indexed_ = 0;
};

template <typename Row>
Id<Row> intern(Table<Row>& table, RowIndex<Table<Row>>& index, const Row& row) {
  const auto found = index.find(row);
  return found ? Id<Row>{*found} : table.add(row);
}

template <typename Key>
uint32_t add_cost(CostTable<Key>& table, RowIndex<CostTable<Key>>& index, const Key& key,
                  std::span<const uint64_t> values, uint64_t Key::*count = nullptr) {
  const auto found = index.find(key);
  if (!found) {
    table.add(key, values);
    return table.size() - 1;
  }
  if (count != nullptr) table.key(*found).*count += key.*count;
  const auto sums = table.values(*found);
  for (size_t event = 0; event < sums.size(); ++event) sums[event] += values[event];
  return *found;
}

template <typename Row>
void add_count(std::vector<Row>& rows, RowIndex<std::vector<Row>>& index, const Row& row,
               uint64_t Row::*count) {
  if (const auto found = index.find(row)) {
    rows[*found].*count += row.*count;
  } else {
    rows.push_back(row);
  }
}

}  // namespace

struct ProfileBuilder::Indexes {
  const Profile& of;
  RowIndex<Table<Module>> modules{of.modules};
  RowIndex<Table<SourceFile>> files{of.files};
  RowIndex<Table<Function>> functions{of.functions};
  RowIndex<Table<Position>> positions{of.positions};
  RowIndex<Table<Location>> locations{of.locations};
  RowIndex<Table<StackNode>> stacks{of.stacks};
  RowIndex<Table<Region>> regions{of.regions};
  RowIndex<Table<Lock>> locks{of.locks};
  RowIndex<Table<LockWait>> lock_waits{of.lock_waits};
  RowIndex<CostTable<SelfCost>> self_costs{of.self_costs};
  RowIndex<CostTable<Arc>> arcs{of.arcs};
  RowIndex<CostTable<Arc>> call_sites{of.call_sites};
  RowIndex<CostTable<RegionCost>> region_costs{of.region_costs};
  RowIndex<CostTable<StackCost>> stack_costs{of.stack_costs};
  RowIndex<std::vector<BranchEdge>> branches{of.branches};
  RowIndex<std::vector<LineCount>> line_counts{of.line_counts};
  RowIndex<std::vector<CallDuration>> call_durations{of.call_durations};
  RowIndex<std::vector<HeapFigure>> heap_figures{of.heap_figures};
  RowIndex<Table<DataType>> data_types{of.data_types};
  RowIndex<Table<DataObject>> data_objects{of.data_objects};
  RowIndex<std::vector<DataCost>> data_costs{of.data_costs};
  RowIndex<std::vector<LineTransfer>> line_transfers{of.line_transfers};
};

ProfileBuilder::ProfileBuilder(Profile& profile)
    : profile_(profile), indexes_(new Indexes{profile}) {}

ProfileBuilder::~ProfileBuilder() = default;

ModuleId ProfileBuilder::module(std::string_view path, std::string_view build_id) {
  return intern(profile_.modules, indexes_->modules, {std::string(path), std::string(build_id)});
}

FileId ProfileBuilder::file(std::string_view path) {
  return intern(profile_.files, indexes_->files, {std::string(path)});
}

FunctionId ProfileBuilder::function(const Function& function) {
  return intern(profile_.functions, indexes_->functions, function);
}

PositionId ProfileBuilder::position(const Position& position) {
  return intern(profile_.positions, indexes_->positions, position);
}

LocationId ProfileBuilder::location(const Location& location) {
  return intern(profile_.locations, indexes_->locations, location);
}

StackId ProfileBuilder::stack(StackId caller, LocationId location) {
  return intern(profile_.stacks, indexes_->stacks, {caller, location});
}

RegionId ProfileBuilder::region(RegionId parent, std::string_view name) {
  return intern(profile_.regions, indexes_->regions, {parent, std::string(name)});
}

LockId ProfileBuilder::lock(const Lock& lock) {
  return intern(profile_.locks, indexes_->locks, lock);
}

LockWaitId ProfileBuilder::lock_wait(const LockWait& wait) {
  return intern(profile_.lock_waits, indexes_->lock_waits, wait);
}

void ProfileBuilder::add(const SelfCost& key, std::span<const uint64_t> values) {
  add_cost(profile_.self_costs, indexes_->self_costs, key, values);
}

void ProfileBuilder::add(const Arc& arc, std::span<const uint64_t> values) {
  add_cost(profile_.arcs, indexes_->arcs, arc, values, &Arc::calls);
}

void ProfileBuilder::add_call_site(const Arc& arc, std::span<const uint64_t> values) {
  add_cost(profile_.call_sites, indexes_->call_sites, arc, values, &Arc::calls);
}

void ProfileBuilder::add(const RegionCost& cost, std::span<const uint64_t> values) {
  add_cost(profile_.region_costs, indexes_->region_costs, cost, values, &RegionCost::entries);
}

uint32_t ProfileBuilder::add(const StackCost& key, std::span<const uint64_t> values) {
  return add_cost(profile_.stack_costs, indexes_->stack_costs, key, values);
}

void ProfileBuilder::add(const BranchEdge& edge) {
  add_count(profile_.branches, indexes_->branches, edge, &BranchEdge::count);
}

void ProfileBuilder::add(const LineCount& line) {
  if (const auto found = indexes_->line_counts.find(line)) {
    CountKind& kind = profile_.line_counts[*found].kind;
    kind = std::max(kind, line.kind);
  }
  add_count(profile_.line_counts, indexes_->line_counts, line, &LineCount::count);
}

void ProfileBuilder::add(const CallDuration& duration) {
  add_count(profile_.call_durations, indexes_->call_durations, duration, &CallDuration::calls);
}

void ProfileBuilder::add(const HeapFigure& figure) {
  add_count(profile_.heap_figures, indexes_->heap_figures, figure, &HeapFigure::value);
}

DataTypeId ProfileBuilder::data_type(const DataType& type) {
  return intern(profile_.data_types, indexes_->data_types, type);
}

DataObjectId ProfileBuilder::data_object(const DataObject& object) {
  const DataObjectId id = intern(profile_.data_objects, indexes_->data_objects, object);
  profile_.data_objects[id].size = std::max(profile_.data_objects[id].size, object.size);
  return id;
}

void ProfileBuilder::add(const DataCost& cost) {
  const auto found = indexes_->data_costs.find(cost);
  found ? profile_.data_costs[*found].add(cost) : profile_.data_costs.push_back(cost);
}

void ProfileBuilder::add(const LineTransfer& transfer) {
  if (const auto found = indexes_->line_transfers.find(transfer))
    profile_.line_transfers[*found].true_sharing += transfer.true_sharing;
  add_count(profile_.line_transfers, indexes_->line_transfers, transfer,
            &LineTransfer::false_sharing);
}

}  // namespace tally
