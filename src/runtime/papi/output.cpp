#include "runtime/papi/output.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <ctime>
#include <fstream>
#include <set>

#include "freestanding/file.h"

namespace tally::papi {
namespace {

// Nested objects of strings, which is all that PAPI writes.
class ObjectWriter {
public:
  void open(std::string_view key) {
    add_key(key);
    text_ += '{';
    ++depth_;
  }
  void add(std::string_view key, std::string_view value) {
    add_key(key);
    add_string(value);
  }
  void close() {
    --depth_;
    start_line();
    text_ += '}';
  }
  std::string finish() {
    close();
    return std::move(text_ += '\n');
  }

private:
  void start_line() { text_.append("\n").append(2 * depth_, ' '); }
  void add_key(std::string_view key) {
    if (!text_.ends_with('{')) text_ += ',';
    start_line();
    add_string(key);
    text_ += ':';
  }
  void add_string(std::string_view value) {
    text_ += '"';
    for (const char letter : value) {
      char escaped[8] = {letter};
      if (static_cast<unsigned char>(letter) < ' ' || letter == '"' || letter == '\\') {
        std::snprintf(escaped, sizeof escaped, "\\u%04x", letter);
      }
      text_ += escaped;
    }
    text_ += '"';
  }

  std::string text_ = "{";
  size_t depth_ = 1;
};

std::string processor_fact(std::string_view name) {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with(name) && colon != std::string::npos) return line.substr(colon + 2);
  }
  return {};
}

std::string clock_rate(const std::string& which) {
  long kilohertz = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_" + which + "_freq") >> kilohertz;
  if (kilohertz > 0) return std::to_string(kilohertz / 1000);
  const std::string megahertz = processor_fact("cpu MHz");
  return megahertz.substr(0, megahertz.find('.'));
}

void add_definitions(ObjectWriter& json, const Settings& settings) {
  json.add("papi_version", "7.0.0.0");
  json.add("cpu_info", processor_fact("model name"));
  json.add("max_cpu_rate_mhz", clock_rate("max"));
  json.add("min_cpu_rate_mhz", clock_rate("min"));
  json.open("event_definitions");
  for (size_t event = 0; event < settings.events.size(); ++event) {
    const EventRecipe& recipe = settings.events[event].recipe;
    const bool is_instant = settings.is_instant[event];
    json.open(recipe.spelling);
    json.add("component", "perf_event");
    json.add("type", is_instant ? "instant" : "delta");
    if (settings.is_multiplexed) json.add("scaled", "true");
    json.close();
  }
  json.close();
}

void add_value(ObjectWriter& json, std::string_view key, const RegionEntry& entry, size_t index) {
  const auto add_known = [&](std::string_view name, const Values& values) {
    if (const auto value = values[index]) json.add(name, std::to_string(*value));
  };
  if (entry.reads.empty() || !entry.total[index]) return add_known(key, entry.total);
  json.open(key);
  add_known("region_value", entry.total);
  for (size_t read = 0; read < entry.reads.size(); ++read) {
    add_known("read_" + std::to_string(read + 1), entry.reads[read]);
  }
  json.close();
}

void add_regions(ObjectWriter& json, const Settings& settings, const ThreadLog& thread) {
  std::set<std::string> unfinished;
  json.open("regions");
  for (size_t number = 0; number < thread.entries().size(); ++number) {
    const RegionEntry& entry = thread.entries()[number];
    if (entry.total.empty()) {
      unfinished.insert(entry.name);
      continue;
    }
    json.open(std::to_string(number));
    json.add("name", entry.name);
    json.add("parent_region_id", std::to_string(entry.parent));
    add_value(json, "cycles", entry, 0);
    add_value(json, "real_time_nsec", entry, 1);
    for (size_t event = 0; event < settings.events.size(); ++event) {
      add_value(json, settings.events[event].recipe.spelling, entry, clock_count + event);
    }
    json.close();
  }
  json.close();
  for (const std::string& name : unfinished) {
    print_warning("unbalanced region: \"" + name + "\" was begun but not ended, and is left out");
  }
}

std::string file_in(const Settings& settings, unsigned long number) {
  char name[32];
  std::snprintf(name, sizeof name, "/rank_%06lu.json", number);
  return settings.output_folder + name;
}

// PAPI's tools take all of the folder for one run, so an earlier run's gets its date as a suffix.
void move_earlier_run_aside(const Settings& settings) {
  struct stat folder {};
  if (stat(settings.output_folder.c_str(), &folder) != 0 || !S_ISDIR(folder.st_mode)) return;
  const int64_t changed = folder.st_mtim.tv_sec * 1'000'000'000 + folder.st_mtim.tv_nsec;
  const bool rank_is_new =
      settings.rank && access(file_in(settings, *settings.rank).c_str(), F_OK) != 0;
  if (changed >= settings.start_time || rank_is_new) return;
  tm date{};
  char suffix[32];
  std::strftime(suffix, sizeof suffix, "-%Y%m%dT%H%M%S", localtime_r(&folder.st_mtime, &date));
  const std::string aside = settings.output_folder + suffix;
  if (std::rename(settings.output_folder.c_str(), aside.c_str()) == 0) return;
  std::rename(settings.output_folder.c_str(), (aside + "-" + std::to_string(getpid())).c_str());
}

void save(const Settings& settings, const std::string& text) {
  move_earlier_run_aside(settings);
  const std::string& folder = settings.output_folder;
  for (size_t end = 0; end != std::string::npos;) {
    end = folder.find('/', end + 1);
    mkdir(folder.substr(0, end).c_str(), 0777);
  }
  const std::string path = file_in(settings, settings.rank.value_or(getpid()));
  static constinit freestanding::FileReplacer replacer;
  if (const auto error = static_cast<int>(-replacer.replace(path.c_str(), text)))
    print_warning(path + ": cannot write: " + std::strerror(error));
}

}  // namespace

void write_output(const Settings& settings, const std::vector<const ThreadLog*>& threads) {
  ObjectWriter json;
  add_definitions(json, settings);
  json.open("threads");
  size_t number = 0;
  for (const ThreadLog* thread : threads) {
    if (thread->entries().empty()) continue;
    json.open(std::to_string(number++));
    add_regions(json, settings, *thread);
    json.close();
  }
  json.close();
  if (number == 0) return;
  const std::string text = json.finish();
  save(settings, text);
  if (settings.prints_report) std::printf("\n\nPAPI-HL Output:\n%s", text.c_str());
}

}  // namespace tally::papi
