#include "symbols/perf_map.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/profile_builder.h"

namespace tally {
namespace {

std::optional<uint64_t> take_hex(std::string_view& line) {
  std::string_view word = line.substr(0, line.find_first_of(" \t"));
  line = trim(line.substr(word.size()));
  if (word.starts_with("0x")) word.remove_prefix(2);
  return parse_unsigned(word, 16);
}

}  // namespace

void PerfMap::add_lines(std::string_view text) {
  for (LineReader lines("perf map", text); const auto next = lines.next();) {
    std::string_view line = trim(*next);
    const std::optional<uint64_t> start = take_hex(line);
    const std::optional<uint64_t> size = take_hex(line);
    if (start && size) add_function(*start, *size, line);
  }
}

void PerfMap::add_function(uint64_t start, uint64_t size, std::string_view name) {
  if (start + size > start && !name.empty()) add({start, size, std::string(name)});
}

void PerfMap::add(Line line) {
  const uint64_t end = line.start + line.size;
  for (const uint64_t cut : {line.start, end}) {
    const auto after = current_.lower_bound(cut);
    if (after == current_.begin()) continue;
    Piece& before = std::prev(after)->second;
    if (before.end > cut) current_[cut] = {std::exchange(before.end, cut), before.line};
  }
  for (auto old = current_.lower_bound(line.start); old != current_.end() && old->first < end;) {
    line.replaced.insert(current_.extract(old++));
  }
  current_[line.start] = {end, lines_.size()};
  lines_.push_back(std::move(line));
}

const PerfMap::Piece* PerfMap::piece_at(const Pieces& pieces, uint64_t address) {
  auto piece = pieces.upper_bound(address);
  return piece != pieces.begin() && (--piece)->second.end > address ? &piece->second : nullptr;
}

std::optional<Function> PerfMap::function_at(uint64_t address, size_t first_in_doubt) const {
  constexpr int most_rivals = 8;
  const Piece* piece = piece_at(current_, address);
  if (piece == nullptr) return std::nullopt;
  const Line& last = lines_[piece->line];
  Function function{.name = last.name, .address = last.start, .size = last.size};
  std::vector<std::string_view> names = {last.name};
  for (int rivals = 0; piece->line >= first_in_doubt && rivals < most_rivals; ++rivals) {
    piece = piece_at(lines_[piece->line].replaced, address);
    if (piece == nullptr) break;
    const std::string& name = lines_[piece->line].name;
    if (std::ranges::find(names, name) != names.end()) continue;
    names.push_back(name);
    function.name += " or " + name;
  }
  function.symbol = function.name;  // merging tells the functions at one address apart by it
  return function;
}

PerfMapFile::PerfMapFile(uint32_t pid, int64_t since)
    : path_(fmt::format("/tmp/perf-{}.map", pid)), since_(since) {}

std::optional<int64_t> PerfMapFile::read_more(bool has_ended) {
  constexpr size_t bytes_compared = 256;
  const Descriptor file(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  // File times lag the clock by up to a tick.
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_mtime + 1 < since_) {
    return std::nullopt;
  }
  if (bytes_between(file, done_ - last_bytes_.size(), done_) != last_bytes_) {
    done_ = 0;
    last_bytes_.clear();
  }
  std::string text = bytes_between(file, done_, static_cast<uint64_t>(status.st_size));
  if (!has_ended) text.resize(text.rfind('\n') + 1);
  map_.add_lines(text);
  done_ += text.size();
  if (!text.empty()) last_bytes_ = text.substr(text.size() - std::min(text.size(), bytes_compared));
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

void name_generated_code(Profile& profile, ModuleId module, const PerfMap& map) {
  if (map.line_count() == 0) return;
  ProfileBuilder builder(profile);
  for (Location& location : profile.locations) {
    if (location.module != module || location.function) continue;
    if (std::optional<Function> function = map.function_at(location.address)) {
      function->module = module;
      location.function = builder.function(*function);
    }
  }
}

}  // namespace tally
