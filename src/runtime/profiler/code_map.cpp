#include "runtime/profiler/code_map.h"

#include "freestanding/own_mappings.h"
#include "recording/cpu_profile.h"

namespace tally::profiler {
namespace {

constexpr uint64_t first_spare_address = uint64_t{1} << 57;

uint64_t identity_of(const LoadedObject& object) {
  uint64_t hash = 0;
  for (const std::string_view part : {object.name(), object.build_id()}) {
    for (const char letter : part) hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001b3;
  }
  return hash;
}

void list_object(const LoadedObject& object, uint64_t shift, ProfileFile& file) {
  LongText text;
  const auto add_range = [&](uint64_t start, uint64_t end) -> LongText& {
    return (text.hex(start + shift, 8) << "-").hex(end + shift, 8);
  };
  for_each_own_mapping([&](const OwnMapping& mapping) {
    if (!mapping.is_executable() || mapping.end <= object.start() || mapping.start >= object.end())
      return;
    text.clear();
    file.add_line((add_range(mapping.start, mapping.end) << mapping.rest).view());
  });
  if (object.build_id().empty()) return;
  text.clear() << cpu_profile::build_id_line;
  add_range(object.start(), object.end()) << " ";
  for (const char byte : object.build_id()) text.hex(static_cast<uint8_t>(byte), 2);
  file.add_line(text.view());
}

}  // namespace

void CodeMap::clear() { count_ = spare_addresses_used_ = 0; }

void CodeMap::translate(std::span<uint64_t> addresses, ProfileFile& file) {
  std::optional<LoadedObject> object;
  uint64_t shift = 0;
  for (uint64_t& address : addresses) {
    if (!object || !object->contains(address)) {
      object = LoadedObject::at(address);
      shift = object ? shift_of(*object, file) : 0;
    }
    address += shift;
  }
}

uint64_t CodeMap::shift_of(const LoadedObject& object, ProfileFile& file) {
  Listed wanted{object.start(), object.end(), identity_of(object)};
  bool overlaps = false;
  for (const Listed& known : std::span(listed_, count_)) {
    if (known.start == wanted.start && known.identity == wanted.identity) return known.shift;
    overlaps |= known.start < wanted.end && wanted.start < known.end;
  }
  constexpr uint64_t page_mask = page_size - 1;
  const uint64_t to_spare =
      first_spare_address + spare_addresses_used_ - (wanted.start & ~page_mask);
  if (count_ == std::size(listed_)) return to_spare;  // unlisted, so that it gets no wrong name
  if (overlaps) {
    wanted.shift = to_spare;
    spare_addresses_used_ += (wanted.end - wanted.start + 2 * page_mask) & ~page_mask;
  }
  listed_[count_++] = wanted;
  list_object(object, wanted.shift, file);
  return wanted.shift;
}

}  // namespace tally::profiler
