#pragma once

#include <functional>
#include <string_view>
#include <type_traits>

#include "base/text.h"
#include "profile/ids.h"
#include "views/json_writer.h"

namespace tally {

// Writes a table as one JSON array for each column, which is compact and compresses well.
template <typename Rows>
class Columns {
public:
  Columns(JsonWriter& json, const Rows& rows) : json_(json), rows_(rows) {}

  // `value` takes a row, and gives a number, a text or an id. No id is written as -1.
  template <typename Value>
  Columns& add(std::string_view name, Value value) {
    json_.key(name).begin_array();
    for (const auto& row : rows_) write(std::invoke(value, row));
    json_.end_array();
    return *this;
  }

  // One column for each event. `values` takes a row, and gives a span.
  template <typename Values>
  Columns& add_costs(std::string_view name, size_t events, Values values) {
    json_.key(name).begin_array();
    for (size_t event = 0; event < events; ++event) {
      json_.begin_array();
      for (const auto& row : rows_) write(std::invoke(values, row)[event]);
      json_.end_array();
    }
    json_.end_array();
    return *this;
  }

private:
  template <typename Row>
  void write(Id<Row> id) {
    json_.signed_number(id ? int64_t{id.index} : -1);
  }
  template <typename Value>
  void write(const Value& value) {
    if constexpr (std::is_floating_point_v<Value>) {
      json_.real(value);
    } else if constexpr (std::is_signed_v<Value>) {
      json_.signed_number(value);
    } else if constexpr (std::is_unsigned_v<Value>) {
      json_.number(value);
    } else {
      json_.string(printable(value));
    }
  }

  JsonWriter& json_;
  const Rows& rows_;
};

}  // namespace tally
