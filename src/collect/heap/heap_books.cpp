#include "collect/heap/heap_books.h"

#include <cstring>

#include "base/reversed.h"
#include "base/text.h"
#include "collect/heap/blame.h"
#include "profile/markers.h"
#include "profile/numbers.h"

namespace tally {

// Reads one window, which the program may have written over.
class HeapBooks::ProcessReader {
public:
  ProcessReader(HeapBooks& books, std::string_view window, const Observed& observed)
      : books_(books),
        state_(books.state_),
        profile_(state_.profile),
        window_(window),
        own_(*reinterpret_cast<const heap::Process*>(window.data())),
        observed_(observed),
        end_time_(std::max(
            {own_.now, own_.start_time, has_ending() ? own_.end_time : observed.end_time})),
        known_(window.size() / heap::unit) {}

  void read() {
    // The last site of the list is the one for what could not be told.
    if (own_.is_forked && at<heap::Site>(own_.sites).next == 0) return;
    add_process();
    if (has_ending())
      for_each_row<heap::Cleaned>(own_.cleaned,
                                  [&](auto& row) { cleaned_[row.site] += row.bytes; });
    for (heap::Ref site = own_.sites; site != 0; site = earlier(at<heap::Site>(site).next, site))
      add_site(site);
    for_each_row<heap::Span>(own_.spans, [&](const heap::Span& span) {
      at<heap::Site>(span.site);
      if (const uint32_t row = known_[span.site]; row != 0 && keeps_times_)
        add_span(row - 1, span.from, span.until, span.bytes);
    });
    state_.unfinished_processes += own_.ending == heap::Ending::unknown && !observed_.is_running;
    state_.uncleaned_processes += own_.ending == heap::Ending::not_cleaned;
    state_.failed_calls += own_.failed_calls;
    state_.largest_failed = std::max(state_.largest_failed, own_.largest_failed);
    state_.missed_calls += own_.missed_calls;
  }

private:
  bool has_ending() const { return own_.ending != heap::Ending::unknown; }

  template <typename Record>
  const Record& at(heap::Ref ref) const {
    if (ref == 0 || ref * heap::unit + sizeof(Record) > window_.size()) fail("damaged");
    return *reinterpret_cast<const Record*>(window_.data() + ref * heap::unit);
  }
  static heap::Ref earlier(heap::Ref ref, heap::Ref than) {
    if (ref >= than) fail("damaged");
    return ref;
  }

  template <typename Row>
  void for_each_row(const heap::ChunkList& list, auto visit) const {
    for (heap::Ref ref = list.first, before = 0; ref != 0;) {
      const auto& chunk = at<heap::Chunk<Row>>(ref);
      for (const Row& row : std::span(chunk.rows, std::min<size_t>(chunk.count, chunk.capacity)))
        visit(row);
      earlier(before, ref);
      before = std::exchange(ref, chunk.next);
    }
  }

  void add_process() {
    constexpr size_t most_processes_kept_apart = 512;
    std::string_view words(own_.command, std::min<size_t>(own_.command_size, sizeof own_.command));
    if (words.ends_with('\0')) words.remove_suffix(1);
    const std::vector<std::string_view> parts = split(words, '\0');
    const std::vector<std::string> command(parts.begin(), parts.end());
    keeps_times_ = has_largest_peak() || profile_.heaps.size() < most_processes_kept_apart;
    if (!keeps_times_) {
      ++state_.summed_processes;
      ThreadId& sum = state_.summed_programs[command[0]];
      if (!sum)
        sum = profile_.threads.add({profile_.processes.add({RunId{0}, 0, 0, {command[0]}})});
      threads_.assign(threads_.size(), sum);
      return;
    }
    process_ = profile_.processes.add({RunId{0}, static_cast<uint32_t>(own_.pid),
                                       static_cast<uint32_t>(own_.parent_pid), command});
    profile_.heaps.push_back(
        {process_, books_.clock_, own_.start_time,
         std::clamp(own_.heap.peak_time, own_.start_time, end_time_), end_time_, own_.mapped.peak,
         std::max(own_.peak_resident, observed_.peak_resident), own_.table_bytes + own_.used});
  }

  bool has_largest_peak() {
    return own_.heap.peak >
           std::exchange(state_.largest_peak, std::max(state_.largest_peak, own_.heap.peak));
  }

  ThreadId thread_of(const heap::Site& site) {
    const size_t row = std::min<size_t>(site.thread, heap::most_named_threads);
    ThreadId& thread = threads_[row];
    if (thread) return thread;
    if (row == heap::most_named_threads)
      return thread = profile_.threads.add({process_, 0, "other threads"});
    const heap::ThreadName& named = own_.threads[row];
    return thread = profile_.threads.add(
               {process_, named.tid, {named.name, strnlen(named.name, sizeof named.name)}});
  }

  StackId stack_of(const heap::Node& leaf, heap::Ref ref) {
    unknown_nodes_.clear();
    heap::Ref caller = earlier(leaf.caller, ref);
    for (; caller != 0 && known_[caller] == 0;
         caller = earlier(at<heap::Node>(caller).caller, caller))
      unknown_nodes_.push_back(caller);
    StackId stack = caller != 0 ? StackId{known_[caller] - 1} : StackId{};
    if (stack && stack.index >= profile_.stacks.size()) fail("damaged");
    for (const heap::Ref node : reversed(unknown_nodes_)) {
      stack = books_.builder_.stack(stack, books_.location_of(at<heap::Node>(node).place));
      known_[node] = stack.index + 1;
    }
    return books_.builder_.stack(stack, books_.location_of(leaf.place));
  }

  void add_site(heap::Ref ref) {
    const auto& site = at<heap::Site>(ref);
    const uint64_t mapped = site.is_mapping ? own_.mapped.at_peak(site.level) : 0;
    if (site.blocks == 0 && mapped == 0) return;
    const auto cleaned = cleaned_.find(ref);
    const uint64_t live = site.is_mapping ? 0 : site.level.live;
    const uint64_t values[] = {
        site.bytes, site.blocks, site.is_mapping ? 0 : own_.heap.at_peak(site.level),
        live - std::min(live, cleaned != cleaned_.end() ? cleaned->second : 0), site.temporaries};
    const uint32_t row =
        books_.builder_.add(StackCost{stack_of(site.leaf, ref), thread_of(site)}, values);
    known_[ref] = row + 1;
    add_figure({row, HeapFigure::Kind::mapped_bytes, 0, 0, mapped});
    add_figure({row, HeapFigure::Kind::regrowths, 0, 0, site.regrowths});
    add_figure({row, HeapFigure::Kind::outgrown_bytes, 0, 0, site.outgrown_bytes});
    add_sizes(row, site);
    uint64_t least = 0;
    for (size_t kind = 0, next = 1000; kind < heap::lifetime_classes; ++kind, next *= 10) {
      const uint64_t most = kind + 1 < heap::lifetime_classes ? next - 1 : INT64_MAX;
      add_figure({row, HeapFigure::Kind::lifetimes, std::exchange(least, next), most,
                  site.lifetimes[kind]});
    }
    if (live == 0 || !keeps_times_) return;
    profile_.heap_spans.push_back(
        {row, std::min(next_step(site.changed_at), end_time_), end_time_ + 1, live});
  }

  void add_sizes(uint32_t row, const heap::Site& site) {
    if (site.sizes == 0)
      return add_figure({row, HeapFigure::Kind::sizes, site.smallest, site.largest, site.blocks});
    for (size_t kind = 0; kind < heap::size_classes; ++kind) {
      const uint64_t most = uint64_t{8} << kind;
      add_figure({row, HeapFigure::Kind::sizes,
                  std::max(site.smallest, kind == 0 ? 0 : most / 2 + 1),
                  std::min(site.largest, most), at<heap::SizeCounts>(site.sizes).blocks[kind]});
    }
  }

  // Only summed processes repeat a row often enough for a search to pay.
  void add_figure(const HeapFigure& figure) {
    if (figure.value == 0) return;
    keeps_times_ ? profile_.heap_figures.push_back(figure) : books_.builder_.add(figure);
  }

  uint64_t next_step(uint64_t time) const {
    const uint32_t shift = std::min(own_.step_shift, 62U);
    return ((time >> shift) + 1) << shift;
  }

  // A span is known only at the steps that it holds, and stands until the next one.
  void add_span(uint32_t row, uint64_t from, uint64_t until, uint64_t bytes) {
    const HeapSpan span{row, next_step(from), std::min(next_step(until), end_time_), bytes};
    if (span.from < span.until && row < profile_.stack_costs.size())
      profile_.heap_spans.push_back(span);
  }

  HeapBooks& books_;
  State& state_;
  Profile& profile_;
  std::string_view window_;
  const heap::Process& own_;
  const Observed& observed_;
  uint64_t end_time_;
  // For each node its stack, and for each site its row of costs; both plus 1.
  std::vector<uint32_t> known_;
  std::vector<heap::Ref> unknown_nodes_;
  std::unordered_map<heap::Ref, uint64_t> cleaned_;
  ProcessId process_;
  std::vector<ThreadId> threads_ = std::vector<ThreadId>(heap::most_named_threads + 1);
  bool keeps_times_ = true;
};

HeapBooks::HeapBooks(const HeapModules& modules, HeapClock clock)
    : modules_(modules), clock_(clock) {
  state_.profile.runs.add({.collector = "heap"});
  state_.profile.events = {{heap_event::allocated_bytes, "bytes"},
                           {heap_event::allocations},
                           {heap_event::peak_bytes, "bytes"},
                           {heap_event::leaked_bytes, "bytes"},
                           {heap_event::temporary_allocations}};
}

HeapBooks::HeapBooks(const HeapBooks& other)
    : modules_(other.modules_), clock_(other.clock_), state_(other.state_) {}

void HeapBooks::add(std::string_view window, const Observed& observed) {
  try {
    ProcessReader(*this, window, observed).read();
  } catch (const Error&) {
    ++state_.damaged_processes;
  }
}

LocationId HeapBooks::location_of(uint64_t place) {
  LocationId& location = state_.locations[place];
  if (location) return location;
  if (place <= heap::Place::cut)
    return location = marker_location(builder_, place == 0 ? unknown_marker : cut_stack_marker);
  if ((place & heap::Place::in_file) == 0)
    return location = builder_.location({builder_.module(std::string(generated_module)), place});
  if (heap::Place::file_of(place) >= modules_.files().size()) fail("damaged");
  const HeapModules::File& file = modules_.files()[heap::Place::file_of(place)];
  return location = builder_.location({builder_.module(file.code->path(), file.code->build_id()),
                                       file.layout.origin + static_cast<uint32_t>(place)});
}

Collected HeapBooks::finish() && {
  Collected result;
  std::set<ModuleId> keep_own_blocks;
  for (const HeapModules::File& file : modules_.files()) {
    result.mapped_files.insert(file.code->path());
    const auto module = std::ranges::find_if(state_.profile.modules, [&](const Module& row) {
      return row.path == file.code->path() && row.build_id == file.code->build_id();
    });
    if (module == state_.profile.modules.end()) continue;
    const ModuleId id = state_.profile.modules.id_of(*module);
    if (auto held = file.code->reopen()) result.naming.held_files.emplace(id, std::move(*held));
    if (file.keeps_own_blocks) keep_own_blocks.insert(id);
  }
  result.naming.afterwards = [keep_own_blocks](Profile& named) {
    forgive_runtime_blocks(named, keep_own_blocks);
    charge_callers_of(named, [](const Function& row) { return is_allocator_wrapper(row.name); });
  };

  std::vector<std::string>& notes = state_.profile.runs.begin()->notes;
  const auto tell = [](std::vector<std::string>& list, uint64_t count, std::string_view noun,
                       fmt::format_string<std::string> text) {
    if (count != 0) list.push_back(fmt::format(text, counted(count, noun)));
  };
  if (state_.profile.processes.size() > 1)
    notes.emplace_back("peak_bytes sums the peaks of all processes, which need not coincide");
  tell(notes, state_.summed_processes, "process",
       "to bound memory, {} are summed by program, with pid 0");
  tell(notes, state_.unfinished_processes, "process",
       "{} did not exit normally, so leaked_bytes is all that was live at its end");
  tell(notes, state_.uncleaned_processes, "process",
       "the runtimes' clean-up failed in {}, so leaked_bytes includes their own blocks");
  if (state_.failed_calls != 0) {
    notes.push_back(fmt::format("the allocator refused {}, the largest for {}",
                                counted(state_.failed_calls, "request"),
                                format_cost(state_.largest_failed, state_.profile.events[0])));
  }
  tell(result.warnings, state_.missed_calls, "call",
       "{} of an allocator went unrecorded, having interrupted the recorder or changed threads");
  tell(result.warnings, state_.damaged_processes, "process",
       "{} wrote over tally's records, and some allocations are missing");
  result.profile = std::move(state_.profile);
  return result;
}

}  // namespace tally
