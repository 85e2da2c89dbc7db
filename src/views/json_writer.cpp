#include "views/json_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

namespace tally {
namespace {

constexpr size_t levels_with_lines = 2;

bool is_plain(char byte) { return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\'; }

}  // namespace

void JsonWriter::separate() {
  if (std::exchange(follows_key_, false) || depth_ == 0) return;
  const bool is_first = std::exchange(is_first_, false);
  if (!is_first) text_ += ',';
  if (depth_ <= levels_with_lines) {
    text_.append("\n").append(depth_, ' ');
  } else if (!is_first && !is_compact_) {
    text_ += ' ';
  }
}

JsonWriter& JsonWriter::open(char bracket) {
  separate();
  text_ += bracket;
  ++depth_;
  is_first_ = true;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  if (depth_-- <= levels_with_lines && !is_first_) text_.append("\n").append(depth_, ' ');
  text_ += bracket;
  is_first_ = false;
  return *this;
}

JsonWriter& JsonWriter::literal(std::string_view text) {
  separate();
  text_ += text;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  string(name);
  text_ += ": ";
  follows_key_ = true;
  return *this;
}

JsonWriter& JsonWriter::string(std::string_view text) {
  if (!std::ranges::all_of(text, is_plain)) {
    return literal(
        nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
  }
  literal("\"").text_.append(text) += '"';
  return *this;
}

JsonWriter& JsonWriter::strings(const std::vector<std::string>& texts) {
  begin_array();
  for (const std::string& text : texts) string(text);
  return end_array();
}

JsonWriter& JsonWriter::number(std::optional<uint64_t> value) {
  return value ? literal(std::to_string(*value)) : null();
}

JsonWriter& JsonWriter::signed_number(std::optional<int64_t> value) {
  return value ? literal(std::to_string(*value)) : null();
}

JsonWriter& JsonWriter::real(std::optional<double> value) {
  return value && std::isfinite(*value) ? literal(fmt::format("{}", *value)) : null();
}

void write_event(JsonWriter& json, const Event& event) {
  json.begin_object().key("name").string(event.name).key("unit").string(event.unit);
  json.key("kind").string(name_of(event.kind));
  if (event.inclusive_is_estimated) json.key("inclusive_kind").string("estimated");
  json.end_object();
}

}  // namespace tally
