#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tally {

// The fields of one protobuf message, to be asked for by number in any order.
class ProtoMessage {
public:
  // Throws if the bytes are not a message. `file` is for the error.
  ProtoMessage(std::string_view file, std::string_view bytes);

  // The last value of the field, or 0.
  uint64_t number(uint32_t field) const;
  // A repeated field, packed or not.
  std::vector<uint64_t> numbers(uint32_t field) const;
  std::vector<std::string_view> texts(uint32_t field) const;

  template <typename Visit>
  void for_each(uint32_t field, Visit visit) const {
    for (const std::string_view bytes : texts(field)) visit(ProtoMessage(file_, bytes));
  }

private:
  struct Field {
    uint32_t number = 0;
    bool has_length = false;
    uint64_t value = 0;
    std::string_view bytes;
  };

  std::string_view file_;
  std::vector<Field> fields_;
};

}  // namespace tally
