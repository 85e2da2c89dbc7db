#include "compat/lprof/count_files.h"

#include <unistd.h>

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "base/file.h"
#include "base/messages.h"
#include "base/text.h"
#include "formats/cnt/count_file.h"
#include "formats/cnt/unit_table.h"
#include "formats/formats.h"
#include "profile/sum_limit.h"
#include "profile/tally_file.h"
#include "recording/cnt_layout.h"
#include "symbols/elf_file.h"

namespace tally {
namespace {

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::string chosen_count_file(const LprofRequest& request) {
  if (!request.count_file.empty()) return request.count_file;
  const std::string program = request.program.empty() ? "a.out" : request.program;
  const std::string usual = fmt::format("{}.cnt", base_name(program));
  // The last is for an a.out that has been renamed.
  for (const std::string& path : {usual, program + ".cnt", std::string("a.out.cnt")}) {
    if (path_exists(path)) return path;
  }
  fail(
      "{}: no such file; run a program built with 'tally cc -ql', and name its data file with -c "
      "or the program with -o",
      usual);
}

bool has_layout(const ElfFile& program, uint64_t layout) {
  const ElfSection* tables = program.find_section(cnt::tables_section);
  return layout_of_tables(program.path(), tables != nullptr ? program.contents(*tables) : "") ==
         layout;
}

// Where the program is now: at its old path, or moved together with its data file.
std::string find_counted_program(const std::string& path, const CountFile& file,
                                 const std::string& named) {
  const uint64_t layout = layout_of_tables(path, file.tables);
  if (!named.empty()) {
    if (has_layout(ElfFile(named), layout)) return named;
    fail(
        "{}: the counters in {} are of another program or build; name that one with -o, or run "
        "this one and name its data file with -c",
        named, path);
  }
  const std::string name(base_name(file.program));
  const std::string folder = path.substr(0, path.size() - base_name(path).size());
  for (const std::string& candidate : {file.program, folder + name, name}) {
    const auto program = ElfFile::try_open(candidate);
    if (program && has_layout(*program, layout)) return candidate;
  }
  if (path_exists(file.program)) {
    fail("{}: its program {} has been rebuilt since; run it again, or name the old build with -o",
         path, file.program);
  }
  fail("{}: its program {} is missing; if it has moved, name it with -o", path, file.program);
}

CountFile read_counts_to_merge(const std::string& path) {
  const std::string bytes = read_file(path);
  if (is_tally_file(bytes)) fail("{}: -m sums .cnt files; use 'tally merge' for this one", path);
  return decode_count_file(path, bytes);
}

}  // namespace

Profile load_line_counts(const LprofRequest& request) {
  const std::string path = chosen_count_file(request);
  if (!path_exists(path)) fail("{}: no such file; name the program's data file with -c", path);
  const std::string bytes = read_file(path);
  const bool is_other_format = !is_count_file(bytes) && reader_for(bytes) != nullptr;
  if (is_other_format && (!path.ends_with(".cnt") || is_tally_file(bytes))) {
    return load_profile(path, {.binary = request.program, .warn = print_warning});
  }
  CountFile file = decode_count_file(path, bytes);
  file.program = find_counted_program(path, file, request.program);
  return profile_of_counts(path, file);
}

void merge_count_files(const LprofRequest& request) {
  const std::string& first = request.to_merge.front();
  CountFile sum = read_counts_to_merge(first);
  for (size_t i = 1; i < request.to_merge.size(); ++i) {
    const std::string& path = request.to_merge[i];
    CountFile next = read_counts_to_merge(path);
    if (layout_of_tables(path, next.tables) != layout_of_tables(first, sum.tables) ||
        next.counters.size() != sum.counters.size()) {
      fail(
          "{}: its counters do not correspond to those of {}, even with -T: they are of another "
          "program, or of a build from changed sources",
          path, first);
    }
    if (next.program_time != sum.program_time && !request.ignores_times) {
      fail("{}: its program's modification time differs from that in {}; -T ignores time stamps",
           path, first);
    }
    // The sum describes the newest build, whose sources are the likeliest to be at hand.
    if (next.program_time > sum.program_time) std::swap(next, sum);
    for (size_t index = 0; index < sum.counters.size(); ++index) {
      add_within_limit(sum.counters[index], next.counters[index], path, "a line's counts");
    }
  }
  write_file(request.destination, encode_count_file(sum));
}

}  // namespace tally
