#include "collect/count/data/tally_reader.h"

#include <map>
#include <numeric>

#include "recording/data_layout.h"

namespace tally {

using namespace recording;

namespace {

template <typename Row>
void for_each_row(const SlabCopy& slab, Area area, size_t count_offset, auto visit) {
  const uint64_t count = slab.at<uint32_t>(count_offset);
  const uint64_t end = std::min<uint64_t>(area.end, area.start + (count + 1) * sizeof(Row));
  for (Slot slot = area.start + sizeof(Row); slot < end; slot += sizeof(Row))
    visit(slot, slab.at<Row>(slot));
}

// An instruction may have been translated several times, each with its own idea of the stride.
void unite_strides(CostTable<DataKey>& table) {
  consolidate(table);
  for (size_t first = 0, end = 0; first < table.size(); first = end) {
    DataKey all = table.key(first);
    for (end = first + 1; end < table.size() && table.key(end).is_same_part(all); ++end) {
      const DataKey& key = table.key(end);
      all.stride = std::gcd(std::gcd(all.stride, key.stride), key.offset - all.offset);
    }
    for (size_t row = first; row < end; ++row) table.key(row) = all;
  }
  consolidate(table);
}

}  // namespace

void read_tallies(const SlabCopy& slab, const LogIndex& log, ThreadCosts& costs) {
  std::map<Slot, std::array<uint64_t, 2>> sharing;
  for_each_row<data::Transfer>(
      slab, areas::transfers, offsetof(ThreadSlab, transfer_count),
      [&](Slot, const data::Transfer& transfer) {
        const auto tally = slab.at<data::Tally>(transfer.tally);
        const data::Writer& writer = transfer.writer;
        const std::array counts{transfer.false_sharing, transfer.true_sharing};
        const Place place = log.place_of_slot(tally.site);
        if (place == 0) return;
        costs.transfers.add(
            {{place, tally.object, tally.part, transfer.offset},
             {log.place_of_slot(writer.site), writer.object, writer.part, writer.offset},
             writer.tid,
             transfer.modifies != 0},
            counts);
        sharing[transfer.tally][0] += counts[0];
        sharing[transfer.tally][1] += counts[1];
      });
  consolidate(costs.transfers);

  for_each_row<data::Tally>(
      slab, areas::tallies, offsetof(ThreadSlab, tally_count),
      [&](Slot slot, const data::Tally& tally) {
        const Place place = log.place_of_slot(tally.site);
        if (place == 0) return;
        const bool is_current = slab.at(tally.site + offsetof(data::Site, tally)) == slot;
        const uint64_t count =
            tally.count + (is_current ? slab.at(tally.site + offsetof(data::Site, count)) : 0);
        const size_t side = tally.is_write;
        std::array<uint64_t, DataCost::figures.size()> figures{};
        figures[side] = count;
        figures[2 + side] = tally.first_level_misses;
        figures[4 + side] = tally.last_level_misses;
        if (const auto shared = sharing.find(slot); shared != sharing.end())
          std::ranges::copy(shared->second, &figures[6]);
        figures[8] = tally.lines * data::line_size;
        figures[9] = tally.used_bytes;
        costs.data.add({place, tally.object, tally.part, tally.first_offset, tally.stride},
                       figures);
      });
  unite_strides(costs.data);
}

}  // namespace tally
