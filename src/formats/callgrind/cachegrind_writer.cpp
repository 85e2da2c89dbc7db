#include <map>
#include <tuple>

#include "analysis/costs.h"
#include "analysis/lookup.h"
#include "formats/callgrind/cost_text.h"
#include "formats/callgrind/writer.h"

namespace tally {

void write_cachegrind(const Profile& profile, const CallgrindOptions& options,
                      const ByteSink& out) {
  const std::vector<size_t> events = callgrind::events_to_write(profile, options);
  std::map<std::tuple<FileId, FunctionId, uint32_t>, size_t> rows;
  Costs costs(0, profile.events.size());
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    const LocationId location = profile.self_costs.key(row).location;
    const Position position = position_at(profile, location);
    const std::tuple key(position.file, function_at(profile, location), position.line);
    costs.add(rows.try_emplace(key, rows.size()).first->second, profile.self_costs.values(row));
  }

  std::string text = callgrind::description_lines(profile, options);
  if (text.empty()) text = "desc: Written by tally\n";
  text += "cmd: " + callgrind::command_text(profile, options) + "\n";
  text += callgrind::events_line(profile, events);
  std::optional<FileId> last_file;
  FunctionId last_function;
  for (const auto& [key, row] : rows) {
    const auto [file, function, line] = key;
    if (file != last_file) text += "fl=" + callgrind::path_text(path_of(profile, file)) + "\n";
    if (file != last_file || function != last_function) {
      text += "fn=" + callgrind::full_name(profile.functions[function]) + "\n";
      text += callgrind::short_name_line(profile, profile.functions[function]);
    }
    last_file = file;
    last_function = function;
    callgrind::append_costs(text += std::to_string(line), costs[row], events);
    out(std::exchange(text, {}));
  }
  callgrind::append_costs(text += "summary:", profile.totals(), events);
  out(text);
}

}  // namespace tally
