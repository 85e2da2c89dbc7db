#include "compat/valgrind/valgrind_options.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/file.h"
#include "base/installation.h"
#include "base/text.h"

namespace tally {
namespace {

constexpr std::string_view valgrind_help =
    R"(Run a program as Callgrind, Cachegrind or Massif would, and write their files.
Usage: tally valgrind --tool=callgrind|cachegrind|massif [OPTIONS] PROGRAM [ARGUMENT...]

Options:
  -h,--help                     Print this help message and exit
  --tool=NAME                   callgrind, cachegrind or massif
  -q,--quiet                    Print no summary
  --log-file=FILE               Print it there; %p is the pid, and %q{NAME} a variable
  --log-fd=N                    Print it on this descriptor
  --trace-children=yes|no       Follow exec (default no)
  --callgrind-out-file=FILE     The profile (default callgrind.out.%p)
  --cachegrind-out-file=FILE    The profile (default cachegrind.out.%p)
  --cache-sim=yes|no            Simulate the caches (default: only for cachegrind)
  --cacheuse=yes|no             Also count the bytes fetched into D1 in vain (default no)
  --branch-sim=yes|no           Simulate the branch predictor (default no)
  --I1=SIZE,WAYS,LINE           The instruction cache (default 32768,8,64)
  --D1=SIZE,WAYS,LINE           The data cache (default 32768,8,64)
  --LL=SIZE,WAYS,LINE           The last-level cache (default 8388608,16,64)
  --instr-atstart=yes|no        Instrument before a client request says so (default yes)
  --collect-atstart=yes|no      Collect before the first toggle (default yes)
  --toggle-collect=GLOB         Toggle collection around these functions
  --dump-before=GLOB            Write a part on entering these functions
  --dump-after=GLOB             Write a part on leaving them
  --zero-before=GLOB            Forget the costs so far on entering them
  --dump-instr=yes|no           Costs per instruction (default no)
  --dump-line=yes|no            Costs per line (default yes)
  --collect-jumps=yes|no        Jumps and branches (default no)
  --compress-strings=yes|no     Number the names (default yes)
  --compress-pos=yes|no         Relative positions (default yes)
  --combine-dumps=yes|no        All parts in one file (default no)
  --separate-threads=yes|no     A part per thread (default no)
  --separate-callers=N          Tell a function's costs apart by this many callers
  --massif-out-file=FILE        The profile (default massif.out.%p)
  --time-unit=ms|B              Time, or the bytes allocated and freed (default ms)
  --alloc-fn=GLOB               Charge the callers of these functions
  --ignore-fn=GLOB              Leave out what these functions allocate
  --depth=N                     Of the trees (default 30)
  --threshold=PERCENT           Below which nodes are summed (default 1.0)
  --detailed-freq=N             Every so many snapshots have a tree (default 10)
  --max-snapshots=N             From 10 to 1000 (default 100)
)";

// Options that ask for what tally does anyway. One that ends in "=" may have any value.
constexpr std::string_view needless_options[] = {"-v",
                                                 "--verbose",
                                                 "--fair-sched=",
                                                 "--smc-check=",
                                                 "--error-exitcode=",
                                                 "--num-callers=",
                                                 "--max-threads=",
                                                 "--read-inline-info=",
                                                 "--max-stackframe=",
                                                 "--child-silent-after-fork=no",
                                                 "--vgdb=no",
                                                 "--demangle=yes",
                                                 "--vex-guest-chase=no",
                                                 "--collect-systime=no",
                                                 "--collect-bus=no",
                                                 "--simulate-wb=no",
                                                 "--simulate-hwpref=no",
                                                 "--dump-every-bb=0",
                                                 "--separate-recs=1",
                                                 "--skip-plt=yes",
                                                 "--time-stamp=no",
                                                 "--heap=yes",
                                                 "--stacks=no",
                                                 "--pages-as-heap=no",
                                                 "--peak-inaccuracy="};

[[noreturn]] void print_and_exit(std::string_view text) {
  write_output("-", text);
  std::exit(0);
}

class ValgrindParser {
public:
  ValgrindOptions parse(const std::vector<std::string>& words) {
    use_default_caches(engine_);
    engine_.follows_exec = false;
    engine_.nested_toggles_invert = true;
    options_.file.dump_instr = options_.file.collect_jumps = false;
    auto word = words.begin();
    for (; word != words.end() && word->starts_with('-') && *word != "--"; ++word)
      read_option(*word);
    options_.count.command.assign(word != words.end() && *word == "--" ? word + 1 : word,
                                  words.end());
    check_tool();
    if (options_.count.command.empty()) fail("no program given (see 'tally valgrind --help')");

    engine_.heeds_callgrind_requests = !options_.is_cachegrind;
    engine_.simulates_caches = simulates_caches_.value_or(options_.is_cachegrind) || measures_use_;
    if (measures_use_ && options_.file.separate_callers != 0)
      fail("--cacheuse=yes: tally cannot tell unused bytes apart by --separate-callers");
    if (measures_use_) charge_data(engine_);
    if (options_.file.separate_callers != 0)
      engine_.most_contexts = fit_context_count(UINT32_MAX, engine_);
    if (options_.out_file.empty()) options_.out_file = tool_ + ".out.%p";
    return std::move(options_);
  }

private:
  void check_tool() {
    if (tool_ != "callgrind" && tool_ != "cachegrind" && tool_ != "massif")
      fail("--tool={}: tally stands in only for callgrind, cachegrind and massif", tool_);
    if (tool_ == "massif") options_.massif = massif_;
    options_.is_cachegrind = tool_ == "cachegrind";
    for (const auto& [tool, option] : tool_options_) {
      if (tool != tool_) fail("{}: not an option of {}", option, tool_);
    }
  }

  bool yes_or_no() const {
    if (value_ != "yes" && value_ != "no")
      fail("{}={}: the value must be yes or no", name_, value_);
    return value_ == "yes";
  }

  uint32_t number() const {
    const std::optional<uint64_t> number = parse_unsigned(value_);
    if (!number || *number > INT32_MAX)
      fail("{}={}: the value must be a whole number", name_, value_);
    return *number;
  }

  void read_option(const std::string& word) {
    const size_t equals = std::min(word.find('='), word.size());
    name_ = word.substr(0, equals);
    value_ = word.substr(std::min(equals + 1, word.size()));
    if (word == "-h" || word == "--help") print_and_exit(valgrind_help);
    // Harnesses read the number, to learn which options they may pass.
    if (word == "--version") print_and_exit(fmt::format("valgrind-3.22.0-tally-{}\n", version()));
    if (read_common_option() || (word == "--cacheuse=no" && !measures_use_)) return;
    if (name_ == "--callgrind-out-file" || name_ == "--cachegrind-out-file" ||
        name_ == "--massif-out-file") {
      options_.out_file = value_;
      tool_options_.emplace_back(name_.substr(2, name_.find('-', 2) - 2), name_);
    } else if (read_callgrind_option()) {
      tool_options_.emplace_back("callgrind", name_);
    } else if (massif_.read_option(name_, value_)) {
      tool_options_.emplace_back("massif", name_);
    } else if (std::ranges::count(needless_options, word) +
                   std::ranges::count(needless_options, name_ + "=") ==
               0) {
      fail("{}: tally does not have this Valgrind option (see 'tally valgrind --help')", word);
    }
  }

  bool read_common_option() {
    if (name_ == "--tool") {
      tool_ = value_;
    } else if (name_ == "-q" || name_ == "--quiet") {
      options_.is_quiet = true;
    } else if (name_ == "--log-file") {
      options_.log_file = value_;
    } else if (name_ == "--log-fd") {
      options_.log_descriptor = static_cast<int>(number());
    } else if (name_ == "--trace-children") {
      engine_.follows_exec = yes_or_no();
    } else if (name_ == "--cache-sim" || name_ == "--simulate-cache") {
      simulates_caches_ = yes_or_no();
    } else if (name_ == "--branch-sim") {
      engine_.simulates_branches = yes_or_no();
    } else if (name_ == "--I1" || name_ == "--D1" || name_ == "--LL" || name_ == "--L2") {
      set_cache(engine_, name_ == "--L2" ? "LL" : name_.substr(2), value_);
      simulates_caches_ = simulates_caches_.value_or(true);
    } else if (name_ == "--instr-atstart" || name_ == "--instr-at-start") {
      engine_.instruments_at_start = yes_or_no();
    } else {
      return false;
    }
    return true;
  }

  bool read_callgrind_option() {
    CallgrindOptions& file = options_.file;
    FunctionTriggers& triggers = options_.count.triggers;
    const std::map<std::string_view, bool*> switches = {
        {"--collect-atstart", &engine_.collects_at_start},
        {"--cacheuse", &measures_use_},
        {"--dump-instr", &file.dump_instr},
        {"--dump-line", &file.dump_line},
        {"--collect-jumps", &file.collect_jumps},
        {"--trace-jump", &file.collect_jumps},
        {"--compress-strings", &file.compress_strings},
        {"--compress-pos", &file.compress_positions},
        {"--combine-dumps", &options_.combines_dumps},
        {"--separate-threads", &options_.separates_threads}};
    const std::map<std::string_view, std::vector<std::string>*> lists = {
        {"--toggle-collect", &triggers.toggle},
        {"--dump-before", &triggers.dump_before},
        {"--dump-after", &triggers.dump_after},
        {"--zero-before", &triggers.zero_before}};
    if (switches.contains(name_)) {
      *switches.at(name_) = yes_or_no();
    } else if (lists.contains(name_)) {
      lists.at(name_)->push_back(value_);
      if (name_ == "--toggle-collect") engine_.collects_at_start = false;
    } else if (name_ == "--separate-callers") {
      file.separate_callers = number();
    } else {
      return false;
    }
    return true;
  }

  ValgrindOptions options_;
  recording::EngineSettings& engine_ = options_.count.engine;
  MassifRequest massif_;
  std::string tool_ = "memcheck";
  std::optional<bool> simulates_caches_;
  bool measures_use_ = false;
  std::vector<std::pair<std::string, std::string>> tool_options_;  // the tool, and its option
  std::string name_;
  std::string value_;
};

}  // namespace

ValgrindOptions parse_valgrind_options(const std::vector<std::string>& arguments) {
  std::vector<std::string> words;
  const char* preset = std::getenv("VALGRIND_OPTS");
  for (const std::string_view word : split(preset != nullptr ? preset : "", ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  words.insert(words.end(), arguments.begin(), arguments.end());
  return ValgrindParser().parse(words);
}

std::string expand_file_name(std::string_view pattern, uint32_t pid) {
  std::string name;
  for (std::string_view rest = pattern; !rest.empty();) {
    size_t used = 2;
    if (rest[0] != '%') {
      name += rest[0];
      used = 1;
    } else if (rest.starts_with("%p")) {
      name += std::to_string(pid);
    } else if (rest.starts_with("%%")) {
      name += '%';
    } else if (rest.starts_with("%q{") && rest.find('}') != std::string_view::npos) {
      used = rest.find('}') + 1;
      const std::string variable(rest.substr(3, used - 4));
      const char* value = std::getenv(variable.c_str());
      if (value == nullptr) fail("{}: the environment variable {} is not set", pattern, variable);
      name += value;
    } else {
      fail("{}: a % must begin %p, %q{{NAME}} or %%", pattern);
    }
    rest.remove_prefix(used);
  }
  return name;
}

}  // namespace tally
