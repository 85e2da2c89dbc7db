#include "formats/formats.h"

#include "formats/callgrind/reader.h"
#include "formats/callgrind/writer.h"
#include "formats/cnt/count_file.h"
#include "formats/feedback/feedback.h"
#include "formats/gcov/gcov.h"
#include "formats/gmon/gmon.h"
#include "formats/gmon/gmon_file.h"
#include "formats/heap/heap_formats.h"
#include "formats/lcov.h"
#include "formats/perf/perf_data.h"
#include "formats/stacks/stack_formats.h"
#include "profile/tally_file.h"

namespace tally {
namespace {

// For a format that needs no options.
template <Profile (*read)(std::string_view name, std::string_view bytes)>
Profile plain_reader(const std::string& path, std::string_view bytes, const LoadOptions&) {
  return read(path, bytes);
}

// For a format that is made in one piece, and is no larger than the profile.
template <std::string (*write)(const Profile&, const ExportOptions&)>
void whole_writer(const Profile& profile, const ExportOptions& options, const ByteSink& out) {
  out(write(profile, options));
}

Profile gcov_reader(const std::string& path, std::string_view bytes, const LoadOptions&) {
  return read_gcov(path, bytes);
}

}  // namespace

const std::vector<ProfileReader>& profile_readers() {
  static const std::vector<ProfileReader> table = {
      // Known by a magic number
      {"tally", is_tally_file, plain_reader<decode_profile>, ".tally"},
      {"cnt", is_count_file, plain_reader<read_count_file>, ".cnt"},
      {"gmon", is_gmon_file, read_gmon, "gmon.out"},
      {"gcda", is_gcov_data, gcov_reader, ".gcda"},
      {"gcno", is_gcov_notes, gcov_reader, ".gcno"},
      {"gperftools", is_cpu_profile, read_cpu_profile, ".prof"},

      {"perf.data", is_perf_data, read_perf_data, "perf.data"},
      // Known by their first lines
      {"gperftools heap", is_gperftools_heap, read_gperftools_heap, ".heap"},
      {"massif", is_massif_file, plain_reader<read_massif>},
      {"callgrind", is_callgrind_file, plain_reader<read_callgrind>, {}, resembles_callgrind_file},

      // Known only by their general shape
      {"pprof", is_pprof, read_pprof},
      {"perf script", is_perf_script, read_perf_script, {}, resembles_perf_script},
      {"folded", is_folded, plain_reader<read_folded>, {}, resembles_folded},
  };
  return table;
}

const ProfileReader* reader_for(std::string_view bytes) {
  for (const ProfileReader& reader : profile_readers()) {
    if (reader.recognises(bytes)) return &reader;
  }
  return nullptr;
}

const ProfileReader* closest_reader(std::string_view bytes) {
  for (const ProfileReader& reader : profile_readers()) {
    if (reader.resembles != nullptr && reader.resembles(bytes)) return &reader;
  }
  return nullptr;
}

const std::vector<ProfileWriter>& profile_writers() {
  static const std::vector<ProfileWriter> table = {
      {"tally", [](auto& profile, auto&, auto& out) { out(encode_profile(profile)); }, true},

      // For viewers
      {"pprof", write_pprof, true},
      {"folded", write_folded},
      {"firefox", write_firefox},
      {"callgrind", [](auto& profile, auto&, auto& out) { write_callgrind(profile, {}, out); }},
      {"cachegrind", [](auto& profile, auto&, auto& out) { write_cachegrind(profile, {}, out); }},
      {"massif", export_massif},

      // For coverage
      {"lcov", whole_writer<write_lcov>},

      // For compilers and linkers
      {"llvm-sample", whole_writer<write_llvm_sample>},
      {"autofdo", whole_writer<write_autofdo>, true},
      {"symbol-order", whole_writer<write_symbol_order>},
  };
  return table;
}

}  // namespace tally
