#include "formats/formats.h"

#include "formats/callgrind/reader.h"
#include "formats/callgrind/writer.h"
#include "formats/cnt/count_file.h"
#include "formats/feedback/feedback.h"
#include "formats/gcov/gcov.h"
#include "formats/gmon/gmon.h"
#include "formats/gmon/gmon_file.h"
#include "formats/lcov.h"
#include "formats/stacks/stack_formats.h"
#include "profile/tally_file.h"

namespace tally {
namespace {

// For a format that needs no options.
template <Profile (*read)(std::string_view name, std::string_view bytes)>
Profile plain_reader(const std::string& path, std::string_view bytes, const LoadOptions&) {
  return read(path, bytes);
}

template <std::string (*write)(const Profile&)>
std::string plain_writer(const Profile& profile, const ExportOptions&) {
  return write(profile);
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

      // Known by their first lines
      {"callgrind", is_callgrind_file, plain_reader<read_callgrind>},

      // Known only by their general shape
      {"pprof", is_pprof, read_pprof},
      {"perf script", is_perf_script, plain_reader<read_perf_script>},
      {"folded", is_folded, plain_reader<read_folded>},
  };
  return table;
}

const std::vector<ProfileWriter>& profile_writers() {
  static const std::vector<ProfileWriter> table = {
      {"tally", plain_writer<encode_profile>},

      // For viewers
      {"pprof", write_pprof},
      {"folded", write_folded},
      {"firefox", write_firefox},
      {"callgrind", [](const Profile& profile, auto&) { return write_callgrind(profile); }},
      {"cachegrind", [](const Profile& profile, auto&) { return write_cachegrind(profile); }},

      // For coverage
      {"lcov", write_lcov},

      // For compilers and linkers
      {"llvm-sample", write_llvm_sample},
      {"autofdo", write_autofdo},
      {"symbol-order", write_symbol_order},
  };
  return table;
}

}  // namespace tally
