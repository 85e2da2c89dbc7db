#pragma once

// Where each member of the model is in the file. tally.proto says the same to other programs.
//
// To extend the model, give the new member the next number here and in tally.proto, and check any
// id in validate.cpp. Never reuse a number. Older files leave the member at its default.

#include <tuple>

#include "profile/profile.h"

namespace tally::file {

// The fields that every table's message has. Its columns follow.
enum TableField : uint32_t { rows_field = 1, rows_to_follow_field = 2, values_field = 3 };
// The one field of the Values and Strings messages.
constexpr uint32_t items_field = 1;

template <typename Row, typename T>
struct Field {
  uint32_t number;
  T Row::*member;
};
template <typename Row, typename T>
Field(int, T Row::*) -> Field<Row, T>;

template <typename Row>
inline constexpr auto fields = std::tuple{};

// clang-format off
template <> inline constexpr auto fields<Profile> = std::tuple{
    Field{1, &Profile::events}, Field{2, &Profile::runs}, Field{3, &Profile::processes},
    Field{4, &Profile::threads}, Field{5, &Profile::modules}, Field{6, &Profile::files},
    Field{7, &Profile::functions}, Field{8, &Profile::positions}, Field{9, &Profile::locations},
    Field{10, &Profile::self_costs}, Field{11, &Profile::arcs}, Field{12, &Profile::branches},
    Field{13, &Profile::line_counts}, Field{14, &Profile::stacks},
    Field{15, &Profile::stack_costs}, Field{16, &Profile::samples}, Field{17, &Profile::regions},
    Field{18, &Profile::region_costs}, Field{19, &Profile::call_durations},
    Field{20, &Profile::rank_spreads}, Field{21, &Profile::has_call_counts},
    Field{22, &Profile::heaps}, Field{23, &Profile::heap_spans}, Field{24, &Profile::heap_figures},
    Field{25, &Profile::benchmarks}, Field{26, &Profile::data_types},
    Field{27, &Profile::data_objects}, Field{28, &Profile::data_costs},
    Field{29, &Profile::line_transfers},
    Field{32, &Profile::locks}, Field{33, &Profile::lock_waits},
    Field{34, &Profile::call_sites}};

template <> inline constexpr auto fields<Event> = std::tuple{
    Field{4, &Event::name}, Field{5, &Event::unit}, Field{6, &Event::kind},
    Field{7, &Event::inclusive_is_estimated}};
template <> inline constexpr auto fields<Run> = std::tuple{
    Field{4, &Run::collector}, Field{5, &Run::tool_version}, Field{6, &Run::command},
    Field{7, &Run::working_directory}, Field{8, &Run::cpu}, Field{9, &Run::start_time},
    Field{10, &Run::wall_time}, Field{11, &Run::exit_code}, Field{12, &Run::exit_signal},
    Field{13, &Run::rank}, Field{14, &Run::settings}, Field{15, &Run::notes}};
template <> inline constexpr auto fields<Process> = std::tuple{
    Field{4, &Process::run}, Field{5, &Process::pid}, Field{6, &Process::parent_pid},
    Field{7, &Process::command}};
template <> inline constexpr auto fields<Thread> = std::tuple{
    Field{4, &Thread::process}, Field{5, &Thread::tid}, Field{6, &Thread::name}};
template <> inline constexpr auto fields<Module> = std::tuple{
    Field{4, &Module::path}, Field{5, &Module::build_id}, Field{6, &Module::code},
    Field{7, &Module::machine}};
template <> inline constexpr auto fields<CodeRange> = std::tuple{
    Field{4, &CodeRange::address}, Field{5, &CodeRange::bytes}};
template <> inline constexpr auto fields<SourceFile> = std::tuple{
    Field{4, &SourceFile::path}, Field{5, &SourceFile::hash}};
template <> inline constexpr auto fields<Function> = std::tuple{
    Field{4, &Function::name}, Field{5, &Function::symbol}, Field{6, &Function::module},
    Field{7, &Function::file}, Field{8, &Function::line}, Field{9, &Function::address},
    Field{10, &Function::size}, Field{11, &Function::aliases}};
template <> inline constexpr auto fields<FunctionAlias> = std::tuple{
    Field{4, &FunctionAlias::name}, Field{5, &FunctionAlias::symbol}};
template <> inline constexpr auto fields<Position> = std::tuple{
    Field{4, &Position::function}, Field{5, &Position::file}, Field{6, &Position::line},
    Field{7, &Position::discriminator}, Field{8, &Position::inlined_at}};
template <> inline constexpr auto fields<Location> = std::tuple{
    Field{4, &Location::module}, Field{5, &Location::address}, Field{6, &Location::function},
    Field{7, &Location::position}};
template <> inline constexpr auto fields<SelfCost> = std::tuple{
    Field{4, &SelfCost::location}, Field{5, &SelfCost::thread}};
template <> inline constexpr auto fields<Arc> = std::tuple{
    Field{4, &Arc::site}, Field{5, &Arc::callee}, Field{6, &Arc::thread}, Field{7, &Arc::calls}};
template <> inline constexpr auto fields<BranchEdge> = std::tuple{
    Field{4, &BranchEdge::from}, Field{5, &BranchEdge::to}, Field{6, &BranchEdge::kind},
    Field{7, &BranchEdge::count}};
template <> inline constexpr auto fields<LineCount> = std::tuple{
    Field{4, &LineCount::function}, Field{5, &LineCount::file}, Field{6, &LineCount::line},
    Field{7, &LineCount::count}, Field{8, &LineCount::kind}};
template <> inline constexpr auto fields<StackNode> = std::tuple{
    Field{4, &StackNode::caller}, Field{5, &StackNode::location}};
template <> inline constexpr auto fields<StackCost> = std::tuple{
    Field{4, &StackCost::stack}, Field{5, &StackCost::thread}, Field{6, &StackCost::region},
    Field{7, &StackCost::wait}};
template <> inline constexpr auto fields<Lock> = std::tuple{
    Field{4, &Lock::kind}, Field{5, &Lock::name}, Field{6, &Lock::module}, Field{7, &Lock::address},
    Field{8, &Lock::file}, Field{9, &Lock::line}};
template <> inline constexpr auto fields<LockWait> = std::tuple{
    Field{4, &LockWait::lock}, Field{5, &LockWait::state}, Field{6, &LockWait::holder}};
template <> inline constexpr auto fields<TimedSample> = std::tuple{
    Field{4, &TimedSample::time}, Field{5, &TimedSample::stack_cost_row}};
template <> inline constexpr auto fields<Region> = std::tuple{
    Field{4, &Region::parent}, Field{5, &Region::name}};
template <> inline constexpr auto fields<RegionCost> = std::tuple{
    Field{4, &RegionCost::region}, Field{5, &RegionCost::thread}, Field{6, &RegionCost::entries}};
template <> inline constexpr auto fields<CallDuration> = std::tuple{
    Field{4, &CallDuration::function}, Field{5, &CallDuration::nanoseconds},
    Field{6, &CallDuration::calls}};
template <> inline constexpr auto fields<RankSpread> = std::tuple{
    Field{4, &RankSpread::function}, Field{5, &RankSpread::event},
    Field{6, &RankSpread::inclusive}, Field{7, &RankSpread::ranks},
    Field{8, &RankSpread::minimum}, Field{9, &RankSpread::sum}, Field{10, &RankSpread::maximum},
    Field{11, &RankSpread::lagging_rank}};
template <> inline constexpr auto fields<ProcessHeap> = std::tuple{
    Field{4, &ProcessHeap::process}, Field{5, &ProcessHeap::clock},
    Field{6, &ProcessHeap::start_time}, Field{7, &ProcessHeap::peak_time},
    Field{8, &ProcessHeap::end_time}, Field{9, &ProcessHeap::peak_mapped},
    Field{10, &ProcessHeap::peak_resident}, Field{11, &ProcessHeap::recorder_bytes}};
template <> inline constexpr auto fields<HeapSpan> = std::tuple{
    Field{4, &HeapSpan::stack_cost_row}, Field{5, &HeapSpan::from}, Field{6, &HeapSpan::until},
    Field{7, &HeapSpan::bytes}};
template <> inline constexpr auto fields<HeapFigure> = std::tuple{
    Field{4, &HeapFigure::stack_cost_row}, Field{5, &HeapFigure::kind},
    Field{6, &HeapFigure::least}, Field{7, &HeapFigure::most}, Field{8, &HeapFigure::value}};
template <> inline constexpr auto fields<Benchmark> = std::tuple{
    Field{4, &Benchmark::name}, Field{5, &Benchmark::outcome}, Field{6, &Benchmark::remark},
    Field{7, &Benchmark::thread}, Field{8, &Benchmark::iterations}, Field{9, &Benchmark::totals},
    Field{10, &Benchmark::branches}, Field{11, &Benchmark::line_counts}};
template <> inline constexpr auto fields<BenchmarkTotal> = std::tuple{
    Field{4, &BenchmarkTotal::cost}};
template <> inline constexpr auto fields<DataMember> = std::tuple{
    Field{4, &DataMember::name}, Field{5, &DataMember::type_name}, Field{6, &DataMember::offset},
    Field{7, &DataMember::size}, Field{8, &DataMember::line}};
template <> inline constexpr auto fields<DataType> = std::tuple{
    Field{4, &DataType::name}, Field{5, &DataType::size}, Field{6, &DataType::file},
    Field{7, &DataType::line}, Field{8, &DataType::members}};
template <> inline constexpr auto fields<AllocatingCall> = std::tuple{
    Field{4, &AllocatingCall::location}};
template <> inline constexpr auto fields<DataObject> = std::tuple{
    Field{4, &DataObject::kind}, Field{5, &DataObject::name}, Field{6, &DataObject::type_name},
    Field{7, &DataObject::module}, Field{8, &DataObject::file}, Field{9, &DataObject::line},
    Field{10, &DataObject::size}, Field{11, &DataObject::stride}, Field{12, &DataObject::calls}};
template <> inline constexpr auto fields<DataCost> = std::tuple{
    Field{4, &DataCost::location}, Field{5, &DataCost::thread}, Field{6, &DataCost::object},
    Field{7, &DataCost::type}, Field{8, &DataCost::offset}, Field{9, &DataCost::reads},
    Field{10, &DataCost::writes}, Field{11, &DataCost::d1_read_misses},
    Field{12, &DataCost::d1_write_misses}, Field{13, &DataCost::ll_read_misses},
    Field{14, &DataCost::ll_write_misses}, Field{15, &DataCost::false_sharing},
    Field{16, &DataCost::true_sharing}, Field{17, &DataCost::fetched_bytes},
    Field{18, &DataCost::used_bytes}};
template <> inline constexpr auto fields<LineTransfer> = std::tuple{
    Field{4, &LineTransfer::location}, Field{5, &LineTransfer::thread},
    Field{6, &LineTransfer::object}, Field{7, &LineTransfer::type}, Field{8, &LineTransfer::offset},
    Field{9, &LineTransfer::is_write}, Field{10, &LineTransfer::writer_location},
    Field{11, &LineTransfer::writer_thread}, Field{12, &LineTransfer::writer_object},
    Field{13, &LineTransfer::writer_type}, Field{14, &LineTransfer::writer_offset},
    Field{15, &LineTransfer::false_sharing}, Field{16, &LineTransfer::true_sharing}};
// clang-format on

struct AnyMember {
  template <typename T>
  operator T() const;
};

template <typename Row, size_t... Listed>
constexpr bool has_more_members(std::index_sequence<Listed...>) {
  return requires { Row{(void(Listed), AnyMember{})..., AnyMember{}}; };
}

// Calls `visit` with the number and the member pointer of each of a row's fields.
template <typename Row>
void for_each_field(auto&& visit) {
  constexpr size_t listed = std::tuple_size_v<decltype(fields<Row>)>;
  static_assert(!has_more_members<Row>(std::make_index_sequence<listed>{}),
                "a member of the model is missing from file/schema.h");
  std::apply([&](auto... field) { (visit(field.number, field.member), ...); }, fields<Row>);
}

// How the members that are stored as numbers map to them.

template <typename T>
requires std::is_unsigned_v<T> || std::is_enum_v<T> uint64_t to_number(T value) {
  return static_cast<uint64_t>(value);
}
template <typename Row>
uint64_t to_number(Id<Row> id) {
  return static_cast<uint32_t>(id.index + 1);
}
template <typename T>
uint64_t to_number(std::optional<T> value) {
  static_assert(sizeof(T) == sizeof(uint32_t));
  return value ? uint64_t{static_cast<uint32_t>(*value)} + 1 : 0;
}

template <typename T>
concept Number = requires(T value) {
  to_number(value);
};

template <typename T>
void from_number(uint64_t number, T& value) {
  value = static_cast<T>(number);
}
template <typename Row>
void from_number(uint64_t number, Id<Row>& id) {
  id.index = static_cast<uint32_t>(number - 1);
}
template <typename T>
void from_number(uint64_t number, std::optional<T>& value) {
  value = number == 0 ? std::nullopt : std::optional(static_cast<T>(number - 1));
}

}  // namespace tally::file
