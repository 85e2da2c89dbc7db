#include <algorithm>
#include <map>
#include <numeric>
#include <protozero/pbf_writer.hpp>
#include <unordered_map>

#include "analysis/breakdown.h"
#include "analysis/costs.h"
#include "analysis/lookup.h"
#include "base/gzip.h"
#include "base/text.h"
#include "formats/escapes.h"
#include "formats/stacks/pprof_schema.h"
#include "formats/stacks/stack_export.h"
#include "formats/stacks/stack_formats.h"
#include "symbols/elf_file.h"

namespace tally {
namespace {

using namespace pprof;
using protozero::pbf_writer;

// The names that pprof's own profiles use.
std::string_view pprof_type(const Event& event) {
  if (event.name == "cpu_time") return "cpu";
  return event.name == "wall_time" ? "wall" : std::string_view(event.name);
}

// The module's code as if it were loaded at its link-time addresses, which is what lets pprof
// disassemble it.
Elf64_Phdr code_segment_of(const Module& module) {
  const auto binary = ElfFile::try_open(module.path);
  if (binary && binary->build_id() == module.build_id) {
    for (const Elf64_Phdr& segment : binary->segments()) {
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) return segment;
    }
  }
  return {.p_memsz = INT64_MAX};
}

class PprofWriter {
public:
  explicit PprofWriter(const Profile& profile) : profile_(profile) { string(""); }

  // A message is the sequence of its fields, so each sample is passed on as soon as it is made.
  void write(size_t main_event, const ByteSink& out) {
    write_header(main_event);
    std::vector<bool> is_used(profile_.locations.size());
    for (size_t row = 0; row < profile_.stack_costs.size(); ++row) {
      write_sample(row, is_used);
      out(bytes_);
      bytes_.clear();
    }
    write_mappings();
    for (const Location& location : profile_.locations) {
      if (is_used[profile_.locations.id_of(location).index]) write_location(location);
    }
    for (const auto& [key, id] : functions_) write_function(key.first, key.second, id);
    for (const std::string& text : strings_) out_.add_string(ProfileField::string_table, text);
    out(bytes_);
  }

private:
  uint64_t string(std::string_view text) {
    const bool is_plain = valid_utf8(text) == text && unescaped(text) == text;
    const auto [entry, is_new] =
        string_ids_.try_emplace(is_plain ? std::string(text) : escaped(text), strings_.size());
    if (is_new) strings_.push_back(entry->first);
    return entry->second;
  }

  void write_value_type(uint32_t field, const Event& event) {
    pbf_writer type(out_, field);
    type.add_uint64(ValueTypeField::type, string(pprof_type(event)));
    type.add_uint64(ValueTypeField::unit, string(event.unit));
  }

  void write_header(size_t main_event) {
    // Tools that ignore the default take the last type, and expect the samples first.
    order_.resize(profile_.events.size());
    std::iota(order_.begin(), order_.end(), 0);
    std::stable_partition(order_.begin(), order_.end(),
                          [&](size_t event) { return event != main_event; });
    for (const size_t event : order_) {
      write_value_type(ProfileField::sample_type, profile_.events[event]);
      out_.add_uint64(ProfileField::comment, string(accuracy_comment(profile_.events[event])));
    }
    const Event& main = profile_.events[main_event];
    out_.add_uint64(ProfileField::default_sample_type, string(pprof_type(main)));
    write_value_type(ProfileField::period_type, main);
    const std::vector<uint64_t> totals = profile_.totals();
    const auto samples = profile_.find_event("samples");
    const bool has_period = samples && totals[*samples] > 0 && main.kind == Accuracy::sampled;
    out_.add_uint64(ProfileField::period, has_period ? totals[main_event] / totals[*samples] : 1);
    if (profile_.runs.empty()) return;
    const Run& run = *profile_.runs.begin();
    out_.add_uint64(ProfileField::time_nanos, run.start_time);
    out_.add_uint64(ProfileField::duration_nanos, run.wall_time);
    for (const std::string& note : run.notes) out_.add_uint64(ProfileField::comment, string(note));
  }

  void write_sample(size_t row, std::vector<bool>& is_used) {
    const StackCost& cost = profile_.stack_costs.key(row);
    if (!any_cost(profile_.stack_costs.values(row))) return;
    std::vector<uint64_t> numbers;
    for (StackId stack = cost.stack; stack; stack = profile_.stacks[stack].caller) {
      is_used[profile_.stacks[stack].location.index] = true;
      numbers.push_back(profile_.stacks[stack].location.index + 1);
    }
    pbf_writer sample(out_, ProfileField::sample);
    sample.add_packed_uint64(SampleField::location_id, numbers.begin(), numbers.end());
    numbers.clear();
    for (const size_t event : order_) numbers.push_back(profile_.stack_costs.values(row)[event]);
    sample.add_packed_uint64(SampleField::value, numbers.begin(), numbers.end());

    const auto label = [&](std::string_view key, uint32_t field, uint64_t value) {
      if (value == 0) return;  // pprof would drop it
      pbf_writer pair(sample, SampleField::label);
      pair.add_uint64(LabelField::key, string(key));
      pair.add_uint64(field, value);
    };
    if (cost.region) label("region", LabelField::text, string(region_path(profile_, cost.region)));
    if (!cost.thread) return;
    const Thread& thread = profile_.threads[cost.thread];
    if (thread.process) label("pid", LabelField::number, profile_.processes[thread.process].pid);
    label("tid", LabelField::number, thread.tid);
    label("thread", LabelField::text, string(thread.name));
  }

  void write_mappings() {
    for (const Module& module : profile_.modules) {
      const Elf64_Phdr code = code_segment_of(module);
      pbf_writer mapping(out_, ProfileField::mapping);
      mapping.add_uint64(MappingField::id, profile_.modules.id_of(module).index + 1);
      mapping.add_uint64(MappingField::memory_start, code.p_vaddr);
      mapping.add_uint64(MappingField::memory_limit, code.p_vaddr + code.p_memsz);
      mapping.add_uint64(MappingField::file_offset, code.p_offset);
      mapping.add_uint64(MappingField::filename, string(module.path));
      mapping.add_uint64(MappingField::build_id, string(module.build_id));
      for (const uint32_t known :
           {MappingField::has_functions, MappingField::has_filenames,
            MappingField::has_line_numbers, MappingField::has_inline_frames}) {
        mapping.add_bool(known, true);
      }
    }
  }

  void write_location(const Location& location) {
    pbf_writer out(out_, ProfileField::location);
    out.add_uint64(LocationField::id, profile_.locations.id_of(location).index + 1);
    if (location.module) out.add_uint64(LocationField::mapping_id, location.module.index + 1);
    out.add_uint64(LocationField::address, location.address);
    for (const Position& frame : frames_at(profile_, location)) {
      // In pprof a line's file is its function's.
      const auto function =
          functions_.try_emplace({frame.function, frame.file}, functions_.size() + 1);
      pbf_writer line(out, LocationField::line);
      line.add_uint64(LineField::function_id, function.first->second);
      line.add_uint64(LineField::line, frame.line);
    }
  }

  void write_function(FunctionId function, FileId file, uint64_t id) {
    const Function& row = profile_.functions[function];
    pbf_writer out(out_, ProfileField::function);
    out.add_uint64(FunctionField::id, id);
    out.add_uint64(FunctionField::name, string(row.name));
    out.add_uint64(FunctionField::system_name, string(row.symbol));
    out.add_uint64(FunctionField::filename, string(path_of(profile_, file ? file : row.file)));
    out.add_uint64(FunctionField::start_line, !file || file == row.file ? row.line : 0);
  }

  const Profile& profile_;
  std::string bytes_;
  pbf_writer out_{bytes_};
  std::vector<size_t> order_;
  std::vector<std::string> strings_;
  std::unordered_map<std::string, uint64_t> string_ids_;
  std::map<std::pair<FunctionId, FileId>, uint64_t> functions_;
};

}  // namespace

void write_pprof(const Profile& profile, const ExportOptions& options, const ByteSink& out) {
  const size_t main_event = exported_event(profile, options);
  std::vector<size_t> events(profile.events.size());
  std::iota(events.begin(), events.end(), 0);
  const WithStacks stacks(profile, events, options.warn);
  gzip([&](const ByteSink& plain) { PprofWriter(stacks.profile()).write(main_event, plain); }, out);
}

}  // namespace tally
