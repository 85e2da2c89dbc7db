#include "formats/stacks/proto_message.h"

#include <protozero/pbf_reader.hpp>

#include "base/error.h"

namespace tally {
namespace {

[[noreturn]] void fail_as_damaged(std::string_view file, const protozero::exception& error) {
  fail("{}: truncated or damaged protobuf ({})", file, error.what());
}

}  // namespace

ProtoMessage::ProtoMessage(std::string_view file, std::string_view bytes) : file_(file) {
  try {
    for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
      const uint32_t number = reader.tag();
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        fields_.push_back({number, false, reader.get_uint64()});
      } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const protozero::data_view view = reader.get_view();
        fields_.push_back({number, true, 0, {view.data(), view.size()}});
      } else {
        reader.skip();
      }
    }
  } catch (const protozero::exception& error) {
    fail_as_damaged(file, error);
  }
}

uint64_t ProtoMessage::number(uint32_t field) const {
  uint64_t last = 0;
  for (const Field& one : fields_) {
    if (one.number == field) last = one.value;
  }
  return last;
}

std::vector<uint64_t> ProtoMessage::numbers(uint32_t field) const {
  std::vector<uint64_t> values;
  try {
    for (const Field& one : fields_) {
      if (one.number != field) continue;
      if (!one.has_length) values.push_back(one.value);
      for (const char* next = one.bytes.begin(); next != one.bytes.end();) {
        values.push_back(protozero::decode_varint(&next, one.bytes.end()));
      }
    }
  } catch (const protozero::exception& error) {
    fail_as_damaged(file_, error);
  }
  return values;
}

std::vector<std::string_view> ProtoMessage::texts(uint32_t field) const {
  std::vector<std::string_view> values;
  for (const Field& one : fields_) {
    if (one.number == field && one.has_length) values.push_back(one.bytes);
  }
  return values;
}

}  // namespace tally
