#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profile/run.h"

namespace tally {

// Writes JSON as it goes, for speed (docs/performance.md), and leaves escaping to nlohmann/json.
// The outer two levels get a line for each member.
class JsonWriter {
public:
  JsonWriter() = default;
  explicit JsonWriter(bool is_compact) : is_compact_(is_compact) {}

  JsonWriter& key(std::string_view name);

  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }

  JsonWriter& string(std::string_view text);
  JsonWriter& string_or_null(std::string_view text) { return text.empty() ? null() : string(text); }
  JsonWriter& strings(const std::vector<std::string>& texts);
  JsonWriter& number(std::optional<uint64_t> value);
  JsonWriter& number_or_null(uint64_t value) { return value == 0 ? null() : number(value); }
  JsonWriter& signed_number(std::optional<int64_t> value);
  JsonWriter& real(std::optional<double> value);  // null unless finite
  JsonWriter& boolean(bool value) { return literal(value ? "true" : "false"); }
  JsonWriter& null() { return literal("null"); }

  std::string finish() { return std::move(text_ += '\n'); }

private:
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);
  JsonWriter& literal(std::string_view text);
  void separate();

  std::string text_;
  bool is_compact_ = false;  // no spaces after the commas within a line
  size_t depth_ = 0;
  bool is_first_ = true;
  bool follows_key_ = false;
};

void write_event(JsonWriter& json, const Event& event);

}  // namespace tally
