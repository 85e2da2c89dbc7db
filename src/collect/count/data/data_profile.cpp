#include "collect/count/data/data_profile.h"

#include <fmt/ranges.h>

#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "collect/count/data/file_objects.h"
#include "symbols/demangle.h"

namespace tally {

using namespace recording;

namespace {

constexpr CountedEvent sources[] = {data_reads,      data_writes,    d1_read_misses,
                                    d1_write_misses, ll_read_misses, ll_write_misses,
                                    false_sharing,   true_sharing};
static_assert(std::size(sources) == data_event_names.size());

// GCC tells the static variables of C functions apart by a number.
std::string name_of_variable(std::string_view symbol) {
  const size_t dot = symbol.rfind('.');
  const bool is_numbered = dot != symbol.npos && dot > 0 && parse_unsigned(symbol.substr(dot + 1));
  return short_name(symbol.substr(0, is_numbered ? dot : symbol.npos));
}

// An unrolled loop makes equally many accesses at even steps within its stride.
uint64_t without_unrolling(uint64_t stride,
                           const std::map<uint64_t, uint64_t>& accesses_by_offset) {
  const uint64_t step = stride / accesses_by_offset.size();
  if (step * accesses_by_offset.size() != stride) return stride;
  uint64_t expected = accesses_by_offset.begin()->first;
  const uint64_t count = accesses_by_offset.begin()->second;
  for (const auto& [offset, accesses] : accesses_by_offset) {
    if (offset != std::exchange(expected, offset + step) || accesses != count) return stride;
  }
  return step;
}

}  // namespace

DataProfileMaker::DataProfileMaker(const DataCatalogue& catalogue,
                                   const std::vector<Account>& accounts, Profile& profile,
                                   Lookups lookups)
    : catalogue_(catalogue), accounts_(accounts), profile_(profile), lookups_(std::move(lookups)) {
  find_strides();
}

// An object's stride is the one by which most of its accesses went.
void DataProfileMaker::find_strides() {
  struct Accesses {
    uint64_t count = 0;
    std::map<uint64_t, uint64_t> by_offset;
  };
  std::map<std::pair<uint32_t, uint64_t>, Accesses> by_stride;
  for (const Account& account : accounts_) {
    const CostTable<DataKey>& table = account.costs.data;
    for (size_t row = 0; row < table.size(); ++row) {
      const DataKey& key = table.key(row);
      const uint64_t count = table.values(row)[0] + table.values(row)[1];
      Accesses& accesses = by_stride[{key.object, key.stride}];
      accesses.count += count;
      if (key.stride != 0) accesses.by_offset[key.offset % key.stride] += count;
    }
    for (const TransferKey& key : account.costs.transfers.keys()) by_stride[{key.writer.object, 0}];
  }
  uint64_t most = 0;
  for (const auto& [key, accesses] : by_stride) {
    const auto [stride, is_new] = strides_.try_emplace(key.first);
    if (!is_new && accesses.count <= most) continue;
    most = accesses.count;
    stride->second = key.second != 0 ? without_unrolling(key.second, accesses.by_offset) : 0;
  }
}

void DataProfileMaker::for_each_place(const std::function<void(Place)>& visit) const {
  for (const auto& [object, stride] : strides_)
    std::ranges::for_each(catalogue_.object(object).calls, visit);
  for (const Account& account : accounts_) {
    for (const TransferKey& key : account.costs.transfers.keys()) {
      visit(key.access.place);
      visit(key.writer.place);
    }
  }
}

DataTypeId DataProfileMaker::type_for(const dwarf::Type& type) {
  DataTypeId& id = types_[&type];
  if (id) return id;
  DataType row{type.name, type.size, type.path.empty() ? FileId{} : builder_.file(type.path),
               type.line};
  for (const dwarf::Type::Member& member : type.members)
    row.members.push_back(
        {member.name, member.type->name, member.offset, member.size, member.line});
  // Each unit has its own copy.
  return id = builder_.data_type(row);
}

DataObjectId DataProfileMaker::object_for(uint32_t number) {
  DataObjectId& id = objects_[number];
  if (id) return id;
  const DataCatalogue::Object& object = catalogue_.object(number);
  const bool is_variable = object.kind == DataKind::variable;
  DataObject row{object.kind,
                 is_variable ? name_of_variable(object.name) : object.name,
                 object.type != nullptr ? object.type->without_arrays().name : "",
                 is_variable ? lookups_.module(object.module) : ModuleId{},
                 object.path.empty() ? FileId{} : builder_.file(object.path),
                 object.line,
                 catalogue_.size_of(number),
                 strides_[number]};
  for (const Place call : object.calls) {
    if (const LocationId location = lookups_.location(call)) row.calls.push_back({location});
  }
  return id = profile_.data_objects.add(std::move(row));
}

DataCost DataProfileMaker::row_for(const DataKey& key, ThreadId thread) {
  DataCost row{lookups_.location(key.place), thread, object_for(key.object)};
  if (const DataCatalogue::Field field = catalogue_.field(key.part); field.type != nullptr) {
    row.type = type_for(*field.type);
    row.offset = field.offset;
  } else if (catalogue_.is_strided(key.object)) {
    const uint64_t stride = strides_[key.object];
    if (std::gcd(stride, key.stride) == stride)
      row.offset = stride != 0 ? key.offset % stride : key.offset;
  }
  return row;
}

// The engine tallies no access through the stack pointer, so what is left at a place is the
// stacks'. An access that faulted, or one of a thread that is still running, may have been tallied
// already.
void DataProfileMaker::add(const Account& account, ThreadId thread) {
  const ThreadCosts& costs = account.costs;
  threads_[{account.process, account.tid}] = thread;
  size_t next = 0;
  for (size_t self = 0; self < costs.self.size(); ++self) {
    const Place place = costs.self.key(self);
    DataCost left;
    for (size_t event = 0; event < std::size(sources); ++event)
      left.*DataCost::figures[event] = costs.self.values(self)[sources[event]];
    for (; next < costs.data.size() && costs.data.key(next).place <= place; ++next) {
      if (costs.data.key(next).place != place) continue;
      DataCost row = row_for(costs.data.key(next), thread);
      for (size_t column = 0; column < DataCost::figures.size(); ++column) {
        const auto figure = DataCost::figures[column];
        row.*figure = costs.data.values(next)[column];
        if (column < std::size(sources))
          left.*figure -= row.*figure = std::min(row.*figure, left.*figure);
      }
      // What is pushed and popped marks no bytes as used.
      if (costs.data.key(next).object == data::stacks) row.fetched_bytes = 0;
      row.used_bytes = std::min(row.used_bytes, row.fetched_bytes);
      profile_.data_costs.push_back(row);
    }
    if (left == DataCost{}) continue;
    DataCost rest = row_for({place, catalogue_.is_complete() ? data::stacks : data::other}, thread);
    rest.add(left);
    profile_.data_costs.push_back(rest);
  }
  for (size_t row = 0; row < costs.transfers.size(); ++row) {
    const TransferKey& key = costs.transfers.key(row);
    const DataCost access = row_for(key.access, thread);
    const DataCost write = row_for(key.writer, {});
    profile_.line_transfers.push_back({access.location,
                                       thread,
                                       access.object,
                                       access.type,
                                       access.offset,
                                       key.modifies,
                                       write.location,
                                       {},
                                       write.object,
                                       write.type,
                                       write.offset,
                                       costs.transfers.values(row)[0],
                                       costs.transfers.values(row)[1]});
    writers_.emplace_back(account.process, key.writer_tid);
  }
}

void DataProfileMaker::note_missing_types() {
  std::set<std::string_view> names;
  for (const auto& [number, id] : objects_) {
    const DataCatalogue::Object& object = catalogue_.object(number);
    const uint32_t module =
        object.calls.empty() ? object.module : module_of_place(object.calls.back());
    if (module == 0 || catalogue_.has_debug_information(module)) continue;
    const std::string& path = catalogue_.path_of(module);
    if (!path.empty() && !is_library_of_system(path)) names.insert(base_name(path));
  }
  if (names.empty()) return;
  profile_.runs.begin()->notes.push_back(fmt::format(
      "no debug information in {}, so its data is shown by symbols and offsets, without types; "
      "build with -g",
      fmt::join(names, ", ")));
}

void DataProfileMaker::finish() {
  for (size_t row = 0; row < writers_.size(); ++row) {
    if (const auto found = threads_.find(writers_[row]); found != threads_.end())
      profile_.line_transfers[row].writer_thread = found->second;
  }
  note_missing_types();
  if (catalogue_.knows_allocator()) return;
  profile_.runs.begin()->notes.emplace_back(
      "no allocator was found by its name, so any heap counts as [other] or as the memory that it "
      "lies in");
}

}  // namespace tally
