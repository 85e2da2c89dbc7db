#include <fmt/core.h>

#include <array>

#include "views/disassembly.h"
#include "views/html/page_data.h"
#include "views/listing.h"
#include "views/names.h"

namespace tally {

struct PageInstruction {
  ListedInstruction listed;
  bool follows_on = false;  // it starts where the one before ends
  int64_t jump = 0;         // in rows
};

namespace {

struct PageSource {
  std::string_view state = "cut";
  std::string path;
  std::string text;
};

// The files worth including, the most costly first. A system header must have a real cost.
std::vector<FileId> files_by_importance(const PagePlan& plan) {
  constexpr double least_of_system_file = 0.002;
  const Profile& profile = plan.profile;
  Costs costs(profile.files.size(), plan.events);
  std::vector<bool> has_lines(profile.files.size());
  for (const Place& place : plan.places) {
    const FileId file = place.position ? profile.positions[place.position].file
                                       : profile.functions[place.owner].file;
    if (!file) continue;
    costs.add(file.index, plan.place_costs[plan.places.id_of(place).index]);
    has_lines[file.index] = true;
  }
  for (const LineCount& line : profile.line_counts) {
    if (line.file) has_lines[line.file.index] = true;
  }
  std::vector<FileId> files;
  for (uint32_t file = 0; file < has_lines.size(); ++file) {
    const bool matters =
        plan.ownership.is_own(FileId{file}) || plan.importance(costs[file]) >= least_of_system_file;
    if (has_lines[file] && matters) files.push_back({file});
  }
  std::ranges::stable_sort(files, std::greater<>(), [&](FileId file) {
    return std::pair(plan.ownership.is_own(file), plan.importance(costs[file.index]));
  });
  return files;
}

PageSource read_source(const SourceFile& file, const HtmlOptions& options) {
  constexpr std::array states = {"missing", "unchanged", "unchecked", "changed"};
  const SourceLines lines(file, options.source_folders);
  PageSource source{states.at(static_cast<size_t>(lines.state())), lines.path()};
  for (size_t line = 1; line <= lines.size(); ++line) {
    source.text.append(printable(lines.line(line))) += '\n';
  }
  return source;
}

std::string callee_remark(const Profile& profile, std::span<const ListedInstruction::Call> calls) {
  const FunctionId main = std::ranges::max(calls, {}, &ListedInstruction::Call::calls).callee;
  const bool is_only = std::ranges::all_of(calls, [&](auto call) { return call.callee == main; });
  return fmt::format(" <{}{}>", function_label(profile, main), is_only ? "" : ", …");
}

void append_listing(std::vector<ListedInstruction> listing, const Profile& profile,
                    Table<PageInstruction>& instructions) {
  std::vector<uint64_t> addresses;
  for (const ListedInstruction& listed : listing) addresses.push_back(listed.address);
  uint64_t next_address = 0;
  for (size_t row = 0; row < listing.size(); ++row) {
    ListedInstruction& listed = listing[row];
    const auto target = std::ranges::lower_bound(addresses, listed.target);
    const bool jumps =
        listed.calls.empty() && target != addresses.end() && *target == listed.target;
    if (!listed.calls.empty()) listed.text += callee_remark(profile, listed.calls);
    const bool follows_on =
        std::exchange(next_address, listed.address + listed.size) == listed.address && row > 0;
    instructions.add({std::move(listed), follows_on,
                      jumps ? target - addresses.begin() - static_cast<int64_t>(row) : 0});
  }
}

void write_instructions(JsonWriter& json, const PagePlan& plan,
                        const Table<PageInstruction>& instructions) {
  using Row = const PageInstruction&;
  const auto outcome = [](uint64_t Branch::*side) {
    return [side](Row row) {
      const Branch* branch = row.listed.branch;
      return branch != nullptr && branch->is_conditional ? branch->*side : 0;
    };
  };
  json.key("instructions").begin_object();
  Columns(json, instructions)
      .add("address",
           [](Row row) { return row.follows_on ? "" : fmt::format("{:x}", row.listed.address); })
      .add("size", [](Row row) { return row.listed.size; })
      .add("text", [](Row row) -> std::string_view { return row.listed.text; })
      .add("place", [&](Row row) { return plan.place_of(row.listed.location); })
      .add("jump", &PageInstruction::jump)
      .add("taken", outcome(&Branch::taken))
      .add("notTaken", outcome(&Branch::not_taken))
      .add_costs("self", plan.events, [](Row row) { return std::span(row.listed.self); });
  // Few instructions call anything.
  std::vector<uint32_t> calls = row_numbers(instructions.size());
  std::erase_if(calls, [&](uint32_t row) { return instructions[{row}].listed.calls.empty(); });
  json.end_object().key("callInstructions").begin_object();
  Columns(json, calls)
      .add("row", std::identity())
      .add_costs("cost", plan.events, [&](uint32_t row) {
        const ListedInstruction& listed = instructions[{row}].listed;
        std::vector<uint64_t> below = listed.inclusive;
        for (size_t event = 0; event < below.size(); ++event)
          below[event] -= std::min(below[event], listed.self[event]);
        return below;
      });
  json.end_object();
}

}  // namespace

void write_sources(JsonWriter& json, const PagePlan& plan) {
  constexpr size_t most_bytes = 10 << 20;
  const Profile& profile = plan.profile;
  std::vector<PageSource> sources(profile.files.size(),
                                  {plan.options.withholds_code ? "withheld" : "cut"});
  size_t bytes = 0;
  for (const FileId file : files_by_importance(plan)) {
    if (plan.options.withholds_code || bytes > most_bytes) break;
    sources[file.index] = read_source(profile.files[file], plan.options);
    bytes += sources[file.index].text.size();
  }
  json.key("files").begin_array();
  for (const SourceFile& file : profile.files) {
    const FileId id = profile.files.id_of(file);
    PageSource& source = sources[id.index];
    if (source.state == "cut" && !may_have_source(file, plan.options.source_folders))
      source.state = "missing";
    json.begin_object();
    json.key("path").string(
        printable(relative_path(source.path.empty() ? file.path : source.path)));
    json.key("own").boolean(plan.ownership.is_own(id)).key("state").string(source.state);
    json.key("text").string(source.text).end_object();
  }
  json.end_array();
}

InstructionRows write_assembly(JsonWriter& json, const PagePlan& plan) {
  constexpr size_t most_values = 1'000'000;
  constexpr size_t values_beside_costs = 10;
  const size_t most_instructions = most_values / (plan.events + values_beside_costs);
  Disassembler disassembler(plan.profile, plan.options.att_syntax);
  Table<PageInstruction> instructions;
  json.key("listings").begin_array();
  for (const FunctionId function : plan.by_importance) {
    const uint32_t first = instructions.size();
    if (plan.options.withholds_code || first > most_instructions) break;
    std::vector<ListedInstruction> listing = disassembler.list(function);
    if (std::ranges::all_of(listing, [](auto& listed) { return listed.size == 0; })) continue;
    append_listing(std::move(listing), plan.profile, instructions);
    json.begin_object().key("fn").number(function.index).key("first").number(first);
    json.key("end").number(instructions.size()).end_object();
  }
  json.end_array();
  write_instructions(json, plan, instructions);

  // Joined profiles can have several locations for one address.
  std::map<std::pair<ModuleId, uint64_t>, Id<PageInstruction>> by_address;
  for (const PageInstruction& instruction : instructions) {
    if (!instruction.listed.location || plan.profile.samples.empty()) continue;
    const ModuleId module = plan.profile.locations[instruction.listed.location].module;
    by_address[{module, instruction.listed.address}] = instructions.id_of(instruction);
  }
  InstructionRows rows;
  for (const Location& location : plan.profile.locations) {
    const auto found = by_address.find({location.module, location.address});
    rows.push_back(found != by_address.end() ? found->second : Id<PageInstruction>{});
  }
  return rows;
}

}  // namespace tally
