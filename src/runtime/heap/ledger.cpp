#include "runtime/heap/ledger.h"

#include <sys/prctl.h>

namespace tally::heap {
namespace {

uint64_t last_serial = 0;

// Containers grow by about a half to the double.
bool is_growth_step(uint64_t old_size, uint64_t size) {
  return old_size > 0 && 10 * size >= 14 * old_size && 10 * size <= 26 * old_size;
}

}  // namespace

Ledger* Ledger::own_ = nullptr;
Ledger* Ledger::cleaning_ = nullptr;

void Ledger::Lock::wait(const Thread& thread) {
  constexpr unsigned spins = 64;
  constexpr unsigned sleeps_between_checks = 4096;
  std::atomic<uint32_t>& lock = process().lock;
  for (unsigned attempt = 1;; ++attempt) {
    uint32_t holder = lock.load(std::memory_order_relaxed);
    const bool is_abandoned = holder == Process::locked_by_tally &&
                              attempt % sleeps_between_checks == 0 && is_tally_gone();
    if ((holder == 0 || is_abandoned) && lock.compare_exchange_strong(holder, thread.number))
      return;
    attempt < spins ? processor::pause_while_spinning() : sleep_for_a_moment();
  }
}

bool Ledger::prepare() {
  own_ = map_pages<Ledger>(1);
  if (own_ == nullptr || system_call(SYS_madvise, own_, sizeof *own_, MADV_WIPEONFORK) != 0)
    return false;
  own_->open();
  return own_->state_ == State::open;
}

void Ledger::open() {
  const SignalsHeld held;
  State expected = State::unopened;
  if (!state_.compare_exchange_strong(expected, State::being_opened)) {
    while (state_ == State::being_opened) sleep_for_a_moment();
    return;
  }
  if (!window_.open(last_serial != 0)) {
    state_ = State::off;
    return;
  }
  unknown_site_ = process().sites = window_.claim(sizeof(Site));
  at<Site>(unknown_site_).thread = most_named_threads;
  serial_ = ++last_serial;
  state_ = State::open;
}

Ledger* Ledger::join(Thread& thread) {
  if (cleaning_ != nullptr || own_->state_ == State::off) return nullptr;
  own_->open();
  if (own_->serial_ == 0) return nullptr;
  thread.books_serial = own_->serial_;
  thread.row = 0;
  thread.allocations = thread.last_block = thread.last_site = thread.call.old_block = 0;
  thread.walker.forget_stack();
  return own_;
}

// It is asked again now and then, since a thread may be named at any time.
[[gnu::noinline]] void Ledger::name_thread(Thread& thread) {
  Process& own = process();
  if (thread.row == 0) {
    thread.row = static_cast<uint16_t>(std::min(own.thread_count, most_named_threads) + 1);
    ++own.thread_count;
  }
  if (thread.row > most_named_threads) return;
  ThreadName& row = own.threads[thread.row - 1];
  row.tid = thread.tid;
  system_call(SYS_prctl, PR_GET_NAME, row.name);
}

[[gnu::always_inline]] inline uint64_t Ledger::tick(uint64_t bytes) {
  Process& own = process();
  own.now = std::max(session().tick_length != 0 ? session_time() : own.now + bytes, own.now + 1);
  if (own.now >= next_review_) review();
  return own.now;
}

// Once in each time step.
[[gnu::noinline]] void Ledger::review() {
  Process& own = process();
  // Before the first block, the time is mostly tally's own preparation.
  if (next_review_ == 0 && session().tick_length != 0) own.start_time = own.now - 1;
  const uint32_t shift = own.step_shift;
  while ((own.now - own.start_time) >> own.step_shift >= most_time_steps) ++own.step_shift;
  if (own.step_shift != shift) {
    const SignalsHeld held;
    window_.keep_rows<Span>(own.spans, [&](const Span& span) {
      return span.from >> own.step_shift != span.until >> own.step_shift;
    });
  }
  next_review_ = own.now + (uint64_t{1} << own.step_shift);
  own.table_bytes = edges_.bytes() + blocks_.bytes();
  own.ending = Ending::unknown;  // after an exec that failed
}

// A Node, or a Site, which starts with one.
[[gnu::noinline]] Ref Ledger::add_record(Edge edge, size_t bytes) {
  edge.record = window_.claim(bytes);
  if (edge.record == 0) return 0;
  at<Node>(edge.record) = {edge.place_and_row % (2 * Place::in_file), edge.caller};
  if (!edges_.add(edge)) session().problems |= out_of_memory;
  return edge.record;
}

[[gnu::always_inline]] inline Site& Ledger::site_for(Thread& thread, bool is_walked,
                                                     bool is_mapping) {
  if (const uint64_t before = thread.allocations++; (before & (before + 1)) == 0)
    name_thread(thread);
  if (!is_walked) {
    session().problems |= out_of_memory;
    return at<Site>(unknown_site_);
  }
  const Node leaf = thread.walker.settle([&](Ref caller, uint64_t place) {
    const Edge* edge = edges_.find({place, caller});
    return edge != nullptr ? edge->record : add_record({place, caller}, sizeof(Node));
  });
  const Edge wanted{leaf.place | uint64_t{thread.row} << 49 | uint64_t{is_mapping} << 48,
                    leaf.caller};
  if (const Edge* edge = edges_.find(wanted)) return at<Site>(edge->record);
  const Ref made = add_record(wanted, sizeof(Site));
  if (made == 0) return at<Site>(unknown_site_);
  Site& site = at<Site>(made);
  site.thread = thread.row - 1;
  site.is_mapping = is_mapping;
  site.next = process().sites;
  std::atomic_signal_fence(std::memory_order_release);
  process().sites = made;
  return site;
}

[[gnu::always_inline]] inline void Ledger::mark_change(Site& site, uint64_t now) {
  Process& own = process();
  const uint64_t from = std::exchange(site.changed_at, now);
  if ((from ^ now) >> own.step_shift != 0 && site.level.live != 0)
    window_.append(own.spans, Span{from, now, site.level.live, ref_of(&site)});
}

[[gnu::always_inline]] inline void Ledger::count_size(Site& site, uint64_t size) {
  if (site.sizes != 0) {
    ++at<SizeCounts>(site.sizes).blocks[size_class(size)];
  } else if (site.blocks == 0) {
    site.smallest = size;
  } else if (size != site.smallest && size_class(size) != size_class(site.smallest) &&
             (site.sizes = window_.claim(sizeof(SizeCounts))) != 0) {
    at<SizeCounts>(site.sizes).blocks[size_class(site.smallest)] = site.blocks;
    at<SizeCounts>(site.sizes).blocks[size_class(size)] = 1;
  }
  site.smallest = std::min(site.smallest, size);
  site.largest = std::max(site.largest, size);
  site.bytes += size;
  ++site.blocks;
}

[[gnu::always_inline]] inline uint32_t Ledger::take_block(uint64_t address, bool is_pool) {
  const uint32_t inner = is_pool ? blocks_.unlink(blocks_.link_to(address | Block::inner)) : 0;
  return inner != 0 ? inner : blocks_.unlink(blocks_.link_to(address));
}

[[gnu::always_inline]] inline void Ledger::count_release(uint32_t index) {
  const Block& block = blocks_[index];
  const uint64_t now = tick(block.size);
  Site& site = at<Site>(block.site);
  mark_change(site, now);
  process().heap.lower(site.level, block.size);
  ++site.lifetimes[lifetime_class(now - block.birth)];
  if (threads_by_number[block.thread]->last_block == block.key) ++site.temporaries;
  blocks_.discard(index);
}

// A container that grows allocates a larger block, moves into it, and frees the smaller one.
[[gnu::always_inline]] inline void Ledger::note_regrowth(Thread& thread, const Block& block) {
  Site* site = &at<Site>(block.site);
  if (site->block_before_last == block.key && is_growth_step(block.size, site->last_size)) {
    site->block_before_last = 0;
  } else if (is_growth_step(block.size, thread.last_size) && thread.last_site != 0 &&
             at<Site>(thread.last_site).leaf.place == site->leaf.place) {
    site = &at<Site>(thread.last_site);
  } else {
    return;
  }
  if (thread.last_site == ref_of(site)) thread.last_site = 0;
  ++site->regrowths;
  site->outgrown_bytes += block.size;
}

void Ledger::allocated(Thread& thread, uint64_t address, const FrameState& caller) {
  const OpenCall& call = thread.call;
  const bool is_walked = thread.walker.walk(caller);
  const Lock lock(thread);
  Site& site = site_for(thread, is_walked, false);
  bool has_regrown = false;
  if (call.old_block != 0) {
    const uint64_t old_size = blocks_[call.old_block].size;
    has_regrown = old_size < call.size;
    site.regrowths += has_regrown ? 1 : 0;
    site.outgrown_bytes += has_regrown ? old_size : 0;
    count_release(call.old_block);
  }
  uint64_t key = address;
  uint32_t* link = &blocks_.link_to(key);
  if (*link != 0 && call.hook.is_pool && !blocks_[*link].is_pool)
    link = &blocks_.link_to(key |= Block::inner);
  // Its address is handed out again, so it has been freed, as when a whole pool is reset.
  if (*link != 0) count_release(blocks_.unlink(*link));

  const uint64_t now = tick(call.size);
  mark_change(site, now);
  count_size(site, call.size);
  process().heap.raise(site.level, call.size, now);
  site.block_before_last = has_regrown ? 0 : site.last_block;
  site.last_block = thread.last_block = key;
  site.last_size = thread.last_size = call.size;
  thread.last_site = has_regrown ? 0 : ref_of(&site);
  if (const uint32_t index = blocks_.make()) {
    blocks_[index] = {key, call.size, call.hook.is_pool, thread.number, now, ref_of(&site), 0};
    blocks_.link(index);
  } else {
    session().problems |= out_of_memory;
  }
}

void Ledger::failed(Thread& thread) {
  const OpenCall& call = thread.call;
  const Lock lock(thread);
  if (call.size != 0) {
    ++process().failed_calls;
    process().largest_failed = std::max(process().largest_failed, call.size);
  }
  if (call.old_block == 0) return;
  call.size == 0 ? count_release(call.old_block) : blocks_.link(call.old_block);
}

void Ledger::released(Thread& thread, uint64_t address, bool is_pool) {
  const Lock lock(thread);
  const uint32_t index = take_block(address, is_pool);
  if (index == 0) return;
  note_regrowth(thread, blocks_[index]);
  if (blocks_[index].key == thread.last_block) thread.last_site = 0;
  count_release(index);
}

uint32_t Ledger::set_aside(Thread& thread, uint64_t address, bool is_pool) {
  const Lock lock(thread);
  return take_block(address, is_pool);
}

void Ledger::put_back(Thread& thread, uint32_t block) {
  const Lock lock(thread);
  blocks_.link(block);
}

bool Ledger::insert_mapping(const Mapping& mapping) {
  if (!mappings_.reserve(mappings_.size() + 1)) return false;
  size_t index = mappings_.size();
  mappings_.add(mapping);
  for (; index > 0 && mappings_[index - 1].start < mapping.start; --index)
    mappings_[index] = mappings_[index - 1];
  mappings_[index] = mapping;
  return true;
}

// Returns whether there were any.
bool Ledger::drop_mappings(uint64_t start, uint64_t end) {
  const auto all = mappings_.items();
  const auto first = std::ranges::partition_point(all, [&](auto& row) { return row.start >= end; });
  auto last = first;
  for (; last != all.end() && last->end > start; ++last) {
    process().mapped.lower(at<Site>(last->site).level,
                           std::min(last->end, end) - std::max(last->start, start));
  }
  if (first == last) return false;
  const Mapping above{end, first->end, first->site};
  const Mapping below{(last - 1)->start, start, (last - 1)->site};
  mappings_.set_size(std::copy(last, all.end(), first) - all.begin());
  for (const Mapping& rest : {above, below}) {
    if (rest.start < rest.end) insert_mapping(rest);
  }
  return true;
}

void Ledger::mapped(Thread& thread, uint64_t address, const FrameState& caller) {
  const OpenCall& call = thread.call;
  const bool is_walked = thread.walker.walk(caller);
  const Lock lock(thread);
  const uint64_t size = align_up(call.size, page_size);
  const bool is_counted =
      call.hook.kind == static_cast<uint32_t>(HookKind::remap)
          ? drop_mappings(call.pointer, call.pointer + align_up(call.old_size, page_size))
          : call.is_anonymous;
  drop_mappings(address, address + size);
  if (!is_counted) return;
  Site& site = site_for(thread, is_walked, true);
  if (site.is_mapping && insert_mapping({address, address + size, ref_of(&site)}))
    process().mapped.raise(site.level, size, tick());
}

void Ledger::unmapped(Thread& thread, uint64_t address, uint64_t size) {
  const Lock lock(thread);
  drop_mappings(address, address + align_up(size, page_size));
}

}  // namespace tally::heap
