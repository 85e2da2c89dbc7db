#include "compat/lprof/request.h"

#include "base/error.h"
#include "compat/scan_options.h"

namespace tally {
namespace {

void check_combination(const LprofRequest& request) {
  const bool merges = !request.to_merge.empty();
  if (merges && request.destination.empty()) fail("-m needs -d FILE, where the sum is written");
  if (!merges && !request.destination.empty()) fail("-d needs -m FILE..., the files to sum");
  if (!merges && request.ignores_times) fail("-T goes with -m");
  const bool reports = request.lists || request.summarises || !request.sources.empty() ||
                       !request.count_file.empty() || !request.program.empty();
  if (merges && reports) fail("-m goes only with -d and -T; list the sum afterwards with -c");
  if (!request.sources.empty() && request.summarises && !request.lists) {
    fail("-r chooses the files of the listing, so it needs -p beside -s");
  }
}

}  // namespace

LprofRequest LprofRequest::of(const std::vector<std::string>& arguments) {
  LprofRequest request;
  std::vector<std::string>* open_list = nullptr;  // -r and -m take several files
  const std::vector<option> long_names = {{"help", no_argument, nullptr, 'h'},
                                          {"version", no_argument, nullptr, 'V'}};
  for (auto& [letter, value] : scan_options("lprof", arguments, "psxI:r:c:o:Vmd:Th", long_names)) {
    request.lists |= letter == 'p' || letter == 'x';
    request.summarises |= letter == 's';
    request.marks_unexecuted |= letter == 'x';
    request.ignores_times |= letter == 'T';
    request.shows_version |= letter == 'V';
    request.shows_help |= letter == 'h';
    if (letter == 'I') request.folders.push_back(value);
    if (letter == 'c') request.count_file = value;
    if (letter == 'o') request.program = value;
    if (letter == 'd') request.destination = value;
    if (letter == 'r') open_list = &request.sources;
    if (letter == 'm') open_list = &request.to_merge;
    if (letter != 'r' && letter != ScannedOption::operand) continue;
    if (open_list == nullptr) {
      fail("{}: name a data file with -c, a program with -o or a source file with -r", value);
    }
    open_list->push_back(value);
  }
  if (open_list != nullptr && open_list->empty()) fail("-m needs the files to sum");
  check_combination(request);
  request.lists |= !request.summarises;
  return request;
}

std::string_view LprofRequest::help() {
  return R"(Show how often each line of a program ran.
Usage: lprof [-p] [-s] [-x] [-I FOLDER] [-r SOURCE...] [-c FILE] [-o PROGRAM] [-V]
       lprof -m FILE.cnt... [-T] -d SUM.cnt

  -p            List the source with each line's count and number (the default)
  -s            Show the share of each function's lines that ran
  -x            List with [U] at the lines that never ran, and no counts
  -I FOLDER     Look for source files here too; may be repeated
  -r SOURCE...  List only these files
  -c FILE       Read this .cnt file or 'tally count' profile (default: a.out.cnt)
  -o PROGRAM    The program, if it has moved; the default file is then PROGRAM.cnt
  -V            Print the version on standard error
  -m FILE...    Sum these files of one program
  -d FILE       Where -m writes the sum
  -T            Let -m ignore the program's modification times

Build the program with 'tally cc -ql'. PROFOPTS says how it saves its counts: a
comma-separated list of msg=y|n, merge=y|n, pid=y|n, dir=FOLDER and file=NAME.
)";
}

}  // namespace tally
