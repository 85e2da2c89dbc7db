// Times tally's JSON writer beside a document of nlohmann/json, on rows like those of --json:
//   g++ -std=c++20 -O2 -Isrc bench/json_writer.cpp src/views/json_writer.cpp \
//     src/profile/profile.cpp -lfmt && ./a.out

#include "views/json_writer.h"

#include <fmt/core.h>

#include <ctime>
#include <nlohmann/json.hpp>

namespace {

constexpr uint64_t rows = 100'000;
constexpr const char* events[] = {"instructions", "data_reads", "d1_read_misses", "i1_misses"};

std::string streamed() {
  tally::JsonWriter json(true);
  json.begin_array();
  for (uint64_t row = 0; row < rows; ++row) {
    json.begin_object().key("name").string("std::vector<int>::push_back").key("calls").number(row);
    for (const char* kind : {"self", "inclusive"}) {
      json.key(kind).begin_object();
      for (const char* event : events) json.key(event).number(row * row);
      json.end_object();
    }
    json.end_object();
  }
  return json.end_array().finish();
}

std::string dumped() {
  nlohmann::ordered_json document;
  for (uint64_t row = 0; row < rows; ++row) {
    nlohmann::ordered_json& json = document.emplace_back();
    json["name"] = "std::vector<int>::push_back";
    json["calls"] = row;
    for (const char* kind : {"self", "inclusive"}) {
      for (const char* event : events) json[kind][event] = row * row;
    }
  }
  return document.dump();
}

}  // namespace

int main() {
  for (const auto& [name, write] : {std::pair{"tally", &streamed}, {"nlohmann", &dumped}}) {
    const std::clock_t start = std::clock();
    const size_t size = write().size();
    const auto seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    fmt::print("{}: {:.2f} s for {} bytes\n", name, seconds, size);
  }
}
