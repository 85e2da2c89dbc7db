#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "analysis/laws.h"
#include "analysis/rank_costs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/gzip.h"
#include "formats/folders.h"
#include "formats/formats.h"
#include "formats/gcov/gcov.h"
#include "formats/perf/perf_data.h"
#include "profile/sum_limit.h"
#include "symbols/symbolize.h"

namespace tally {
namespace {

// Files that are often given by mistake.
void refuse_known_mistakes(const std::string& path, std::string_view bytes) {
  constexpr std::string_view wide_text = "this text is UTF-16 or UTF-32; save it as UTF-8";
  constexpr std::string_view packed = "unpack this file first; tally undoes only gzip";
  constexpr std::pair<std::string_view, std::string_view> mistakes[] = {
      {"\177ELF", "this is a program, not a profile; name it with --binary"},
      {"\xff\xfe", wide_text},
      {"\xfe\xff", wide_text},
      {"PK\3\4", packed},
      {"\xfd\x37zXZ", packed},
      {"\x28\xb5\x2f\xfd", packed},
      {"BZh91AY&SY", packed},
  };
  if (bytes.empty()) fail("{}: the file is empty", path);
  for (const auto& [start, cause] : mistakes) {
    if (bytes.starts_with(start)) fail("{}: {}", path, cause);
  }
}

const ProfileReader& choose_reader(const std::string& path, std::string_view bytes) {
  refuse_known_mistakes(path, bytes);
  if (const ProfileReader* reader = reader_for(bytes)) return *reader;
  if (const ProfileReader* reader = closest_reader(bytes)) return *reader;
  if (bytes.find('\r') != bytes.npos && bytes.find_first_of({"\n\0", 2}) == bytes.npos) {
    fail("{}:1: lines must end in LF or CRLF", path);
  }
  std::string names;
  for (const ProfileReader& reader : profile_readers()) {
    names.append(names.empty() ? "" : ", ") += reader.name;
  }
  fail("{}: not a profile in any format that tally reads ({})", path, names);
}

Profile read_and_name(const std::string& path, const LoadOptions& options) {
  const Descriptor file = path == "-" ? Descriptor(dup(STDIN_FILENO)) : open_to_read(path);
  const std::string name = path == "-" ? "standard input" : path;
  const std::string start = read_next(file.get(), perf_data_magic_size, name);
  // It may be larger than memory.
  if (is_perf_data(start)) {
    return read_mapped_perf_data(path, MappedFile::of_rest(file.get(), start, name), options);
  }
  std::string bytes = read_all(file.get(), name, start);
  if (is_gzip(bytes)) bytes = gunzip(path, bytes);
  const ProfileReader& reader = choose_reader(path, bytes);
  Profile profile = reader.read(path, bytes, options);
  if (profile.runs.empty()) profile.runs.add({std::string(reader.name)});
  Naming naming;
  if (!options.binary.empty()) naming.binaries = {options.binary};
  for (const std::string& warning : symbolize(profile, naming)) options.warn(warning);
  return profile;
}

Profile load_file(const std::string& path, const LoadOptions& options) {
  Profile profile = read_and_name(path, options);
  SumLimit().add(path, profile);
  audit(path, profile);
  return profile;
}

}  // namespace

Profile load_profile(const std::string& path, const LoadOptions& options) {
  return load_profiles({path}, options);
}

Profile load_profiles(const std::vector<std::string>& paths, const LoadOptions& options) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::error_code ignored;
    const bool is_folder = std::filesystem::is_directory(path, ignored);
    std::ranges::copy(is_folder ? profiles_in_folder(path, options.warn) : std::vector{path},
                      std::back_inserter(files));
  }
  files = without_paired_notes(std::move(files));
  const auto load = [&](const std::string& file) {
    const std::string count =
        files.size() == 1 ? "" : fmt::format(", {} of {}", &file - files.data() + 1, files.size());
    if (options.on_progress) options.on_progress("reading " + file + count);
    return load_file(file, options);
  };
  const auto checked = [&](Profile profile) {
    if (options.binary.empty()) return profile;
    if (const auto warning = warning_of_unfit_binary(profile, options.binary)) {
      options.warn(*warning);
    }
    return profile;
  };
  if (files.size() == 1) return checked(load(files[0]));
  Merger merger(options.merge, options.warn);
  for (const std::string& file : files) {
    Profile profile = load(file);
    if (profile.rank_spreads.empty()) profile.rank_spreads = spreads_of_one_rank(profile);
    merger.add(file, std::move(profile));
  }
  Profile merged = merger.finish();
  audit(files[0] + " merged", merged);
  return checked(std::move(merged));
}

}  // namespace tally
