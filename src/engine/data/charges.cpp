#include "engine/data/charges.h"

#include <algorithm>
#include <numeric>

#include "engine/data/allocations.h"
#include "engine/data/objects.h"
#include "engine/support/containers.h"

namespace tally::engine {

using namespace recording;
using data::Site;
using data::Tally;

namespace {

// Up to this size, the product in a site's test has no error.
constexpr uint64_t largest_stride = (uint64_t{1} << (64 - data::offset_bits)) - 1;

// The offsets that count as one: `width` bytes in every `stride`, or only once if that is 0.
struct Pattern {
  uint64_t start = 0;
  uint64_t end = data::largest_object;
  uint64_t stride = 0;
  uint64_t width = data::largest_object;
};

// The pattern is that of the innermost array around the part.
uint32_t find_part(uint32_t whole, uint64_t offset, Pattern& pattern) {
  const data::Part* parts = catalogue().parts;
  const data::Part* part = &parts[whole];
  uint64_t start = 0;
  uint64_t end = data::largest_object;
  uint64_t from_first_element = 0;
  while (part->part_count != 0) {
    const uint64_t size = part->element_size;
    const uint64_t element = offset - (offset - start) % size;
    if (end - start > size) {
      pattern.end = end;
      pattern.stride = size;
      from_first_element = element - start;
    }
    const data::Part* last = parts + part->first_part + part->part_count - 1;
    part = std::partition_point(
               parts + part->first_part + 1, last + 1,
               [&](const data::Part& each) { return each.start <= offset - element; }) -
           1;
    start = element + part->start;
    end = element + (part != last ? part[1].start : size);
  }
  if (pattern.stride > largest_stride) pattern.stride = 0;
  pattern.start = start - (pattern.stride != 0 ? from_first_element : 0);
  pattern.width = end - start;
  return part - parts;
}

void expect(Site& site, uint32_t object, const Pattern& pattern) {
  const bool repeats = pattern.stride > pattern.width;
  site.origin = make_owner(object, 0) + pattern.start;
  site.span = pattern.stride != 0 ? pattern.end - pattern.start : pattern.width;
  site.factor = repeats ? UINT64_MAX / pattern.stride + 1 : 0;
  site.bound = site.factor * pattern.width - 1;
}

// Takes the next row of an area. When that is full, its first row stands in and counts nothing.
template <typename Row>
Slot new_row(uint32_t& count, Area area) {
  if (area.start + (count + 2) * sizeof(Row) <= usable_end(area))
    return area.start + ++count * sizeof(Row);
  report(data_tables_full);
  return area.start;
}

Slot& list_for(Thread& thread, int32_t lists, KeyPair key) {
  return (&thread.at<Slot>(lists))[hash_of(key) >> (64 - data_area::hash_log2)];
}

class Charger {
public:
  Charger(Thread& thread, const Charge& charge)
      : thread_(thread), charge_(charge), site_(thread.at<Site>(charge.site)) {}

  void run() {
    const uint64_t end = charge_.address + charge_.size * charge_.count;
    const uint64_t first_line = align_down(charge_.address, data::line_size);
    const uint64_t key = key_at(charge_.address);
    const Slot first = slot_for(key);
    Tally& tally = thread_.at<Tally>(first);
    tally.first_level_misses += charge_.missed_levels > 0 ? 1 : 0;
    tally.last_level_misses += charge_.missed_levels > 1 ? 1 : 0;
    ++tally.count;
    for (uint64_t line = first_line; line < end; line += data::line_size)
      use_line(line, end, first, key);
    if (charge_.count > 1) count_repetitions(end);
    if (!has_threads || site_.count <= most_counted_in_line) return;
    move_count_to_tally();
    offer_turn(thread_);
  }

private:
  uint64_t key_at(uint64_t address) const {
    DataLine& line = data_line(thread_, address);
    if (line.tag != align_down(address, data::line_size)) return key_of(address);
    const Owner& owner = line.owners[address % data::line_size >> granule_log2];
    // With threads, they may be stored only under the line's lock.
    if (owner == unknown_owner && !has_threads) find_owners(line.tag, line.owners);
    const Owner known = __atomic_load_n(&owner, __ATOMIC_RELAXED);
    return known != unknown_owner && known != several_owners ? known + address : key_of(address);
  }

  Slot slot_for(uint64_t key) { return is_expected(site_, key) ? site_.tally : redirect(key); }

  void count_repetitions(uint64_t end) {
    for (uint64_t address = charge_.address + charge_.size; address < end;) {
      const uint64_t key = key_at(address);
      Tally& tally = thread_.at<Tally>(slot_for(key));
      const uint64_t last = end - charge_.size;
      const bool takes_rest = is_expected(site_, key) && site_.factor == 0 &&
                              is_expected(site_, key + (last - address)) &&
                              key_at(last) == key + (last - address);
      tally.count += takes_rest ? (end - address) / charge_.size : 1;
      address = takes_rest ? end : address + charge_.size;
    }
  }

  void move_count_to_tally() const {
    if (site_.tally != 0) thread_.at<Tally>(site_.tally).count += std::exchange(site_.count, 0);
  }

  Slot& tally_list(uint32_t object, uint32_t part) const {
    return list_for(thread_, data_area::tally_lists, {charge_.site, uint64_t{object} << 32 | part});
  }

  // A site that has only one tally, as most do, keeps it out of the lists.
  Slot find_tally(uint32_t object, uint32_t part, uint64_t offset) const {
    const auto is_it = [&](const Tally& tally) {
      return tally.site == charge_.site && tally.object == object && tally.part == part;
    };
    const auto add_to_list = [&](Slot slot) {
      Tally& tally = thread_.at<Tally>(slot);
      if (tally.is_listed != 0 || slot == areas::tallies.start) return;
      tally.is_listed = 1;
      tally.next = std::exchange(tally_list(tally.object, tally.part), slot);
    };
    if (site_.tally != 0) {
      if (is_it(thread_.at<Tally>(site_.tally))) return site_.tally;
      add_to_list(site_.tally);
      for (Slot slot = tally_list(object, part); slot != 0; slot = thread_.at<Tally>(slot).next) {
        if (is_it(thread_.at<Tally>(slot))) return slot;
      }
    }
    const Slot slot = new_row<Tally>(thread_.slab().tally_count, areas::tallies);
    Tally& tally = thread_.at<Tally>(slot);
    tally.object = object;
    tally.is_write = charge_.is_write ? 1 : 0;
    tally.part = part;
    tally.first_offset = offset;
    tally.site = charge_.site;
    return slot;
  }

  static Pattern widen_stride(Tally& tally, uint64_t offset) {
    const uint64_t first = tally.first_offset;
    const uint64_t stride =
        std::gcd(uint64_t{tally.stride}, std::max(offset, first) - std::min(offset, first));
    // A divisor of it is as true, and the next access will as a rule give a small one anyway.
    tally.stride = stride <= largest_stride ? stride : std::min(stride & -stride, page_size);
    return {.start = tally.stride != 0 ? first % tally.stride : first,
            .stride = tally.stride,
            .width = 1};
  }

  // Has the site count for the part with this key from now on.
  [[gnu::noinline]] Slot redirect(uint64_t key) {
    uint32_t object = object_of_key(key) % data::most_objects;
    const uint64_t offset = offset_of_key(key);
    // An allocator keeps its books in the few bytes after a block, which look like part of it.
    if (catalogue().objects[object].is_block && is_in_allocator(thread_)) object = data::other;
    const data::Object& about = described_object(thread_, object);
    Pattern pattern;
    const data::Form form = about.form;
    const uint32_t part = form == data::Form::typed ? find_part(about.part, offset, pattern) : 0;
    const Slot slot = find_tally(object, part, offset);
    if (form == data::Form::strided) pattern = widen_stride(thread_.at<Tally>(slot), offset);
    move_count_to_tally();
    site_.tally = slot;
    expect(site_, object, pattern);
    return slot;
  }

  void use_line(uint64_t start, uint64_t end, Slot tally, uint64_t key) const {
    DataLine& line = data_line(thread_, start);
    if (line.tag != start) return;  // the rest of the access has pushed it out
    const uint64_t from = std::max(start, charge_.address) - start;
    const uint64_t size = std::min<uint64_t>(end - start, data::line_size) - from;
    const uint64_t bytes = UINT64_MAX >> (data::line_size - size) << from;
    if (charge_.missed_levels > 0 && line.used == 0) line.tally = tally;
    if (has_threads) share_line(line, bytes, tally, key);
    line.used |= bytes;
  }

  [[gnu::noinline]] void share_line(DataLine& line, uint64_t bytes, Slot slot, uint64_t key) const {
    SharedLine& own = shared_line(thread_, line.tag);
    const Permission needed = charge_.modifies ? Permission::write : Permission::read;
    if (own.permission >= needed && std::ranges::count(line.owners, unknown_owner) == 0) {
      if (charge_.modifies) own.written |= bytes;
      return;
    }
    const Tally& tally = thread_.at<Tally>(slot);
    const data::Writer write{charge_.site, thread_.slab().tid, tally.object, tally.part,
                             offset_of_key(key)};
    const Return back = get_permission(thread_, line, bytes, charge_.modifies ? &write : nullptr);
    if (charge_.modifies) own.written |= bytes;
    if (back.writer == nullptr) return;
    site_.false_sharing += back.false_sharing;
    site_.true_sharing += back.true_sharing;
    thread_.total(false_sharing) += back.false_sharing;
    thread_.total(true_sharing) += back.true_sharing;
    data::Transfer& transfer = transfer_for(slot, *back.writer);
    transfer.writer = *back.writer;
    transfer.offset = offset_of_key(key);
    transfer.modifies = charge_.modifies ? 1 : 0;
    transfer.false_sharing += back.false_sharing;
    transfer.true_sharing += back.true_sharing;
  }

  data::Transfer& transfer_for(Slot tally, const data::Writer& writer) const {
    Slot& list = list_for(thread_, data_area::transfer_lists,
                          {uint64_t{tally} << 32 | writer.site, writer.tid});
    for (Slot slot = list; slot != 0; slot = thread_.at<data::Transfer>(slot).next) {
      auto& known = thread_.at<data::Transfer>(slot);
      if (known.tally == tally && known.writer.site == writer.site &&
          known.writer.tid == writer.tid && known.writer.object == writer.object &&
          known.writer.part == writer.part)
        return known;
    }
    const Slot slot = new_row<data::Transfer>(thread_.slab().transfer_count, areas::transfers);
    auto& transfer = thread_.at<data::Transfer>(slot);
    transfer.tally = tally;
    if (slot != areas::transfers.start) transfer.next = std::exchange(list, slot);
    return transfer;
  }

  Thread& thread_;
  const Charge& charge_;
  Site& site_;
};

}  // namespace

[[gnu::flatten]] void charge_access(Thread& thread, const Charge& charge) {
  Charger(thread, charge).run();
}

}  // namespace tally::engine
