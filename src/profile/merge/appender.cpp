#include "profile/merge/appender.h"

#include <algorithm>

namespace tally {
namespace {

template <typename Row>
void map_rows(IdMap<Row>& map, const Table<Row>& rows, auto new_id) {
  map.ids.clear();
  map.ids.reserve(rows.size());
  for (const Row& row : rows) map.ids.push_back(new_id(row));
}

void append_range(std::vector<CodeRange>& code, const CodeRange& range) {
  const uint64_t end = code.empty() ? 0 : code.back().address + code.back().bytes.size();
  if (code.empty() || range.address > end) {
    code.push_back(range);
  } else if (end - range.address < range.bytes.size()) {
    code.back().bytes.append(range.bytes, end - range.address);
  }
}

std::vector<CodeRange> united(const std::vector<CodeRange>& a, const std::vector<CodeRange>& b) {
  std::vector<CodeRange> code;
  for (auto next_a = a.begin(), next_b = b.begin(); next_a != a.end() || next_b != b.end();) {
    const bool from_a =
        next_b == b.end() || (next_a != a.end() && next_a->address <= next_b->address);
    append_range(code, from_a ? *next_a++ : *next_b++);
  }
  return code;
}

const std::string& linker_name(const Function& function) {
  return function.symbol.empty() ? function.name : function.symbol;
}

}  // namespace

bool has_function_addresses(const Profile& profile) {
  return std::ranges::any_of(profile.functions, [](const Function& f) { return f.address != 0; });
}

const IdMap<Function>& Appender::append(const Profile& source, const AppendedParts& parts) {
  append_runs(source, parts.threads);
  append_code(source);
  append_costs(source, parts);
  append_counts(source, parts);
  append_benchmarks(source, parts);
  append_data(source, parts);
  return functions_;
}

void Appender::append_runs(const Profile& source, bool with_threads) {
  IdMap<Run> runs;
  map_rows(runs, source.runs, [&](const Run& run) {
    // The files of one imported run, such as gcov's one per unit, each come with the same Run.
    const RunId last{target_.runs.size() - 1};
    const bool repeats = last && run.start_time == 0 && target_.runs[last] == run;
    return repeats ? last : target_.runs.add(run);
  });
  if (!with_threads) {
    threads_.ids.assign(source.threads.size(), {});
    return;
  }
  IdMap<Process> processes;
  map_rows(processes, source.processes, [&](Process process) {
    process.run = runs(process.run);
    return target_.processes.add(std::move(process));
  });
  for (ProcessHeap heap : source.heaps) {
    heap.process = processes(heap.process);
    target_.heaps.push_back(heap);
  }
  // Runs of one benchmark add up.
  std::vector<ThreadId> known(source.threads.size());
  for (const Benchmark& benchmark : source.benchmarks) {
    const auto same = std::ranges::find(target_.benchmarks, benchmark.name, &Benchmark::name);
    if (benchmark.thread && same != target_.benchmarks.end())
      known[benchmark.thread.index] = same->thread;
  }
  map_rows(threads_, source.threads, [&](const Thread& row) {
    if (const ThreadId same = known[source.threads.id_of(row).index]) return same;
    Thread thread = row;
    thread.process = processes(thread.process);
    return target_.threads.add(std::move(thread));
  });
}

// One build may be installed under several paths.
ModuleId Appender::add_module(const Module& module) {
  ModuleId& id = modules_by_build_[module.build_id.empty() ? module.path : module.build_id];
  if (!id) id = builder_.module(module.path, module.build_id);
  std::vector<CodeRange>& code = target_.modules[id].code;
  processor::Machine& machine = target_.modules[id].machine;
  if (code.empty()) machine = module.machine;
  if (code != module.code && machine == module.machine) code = united(code, module.code);
  return id;
}

FunctionId Appender::add_function(Function function, bool match_by_symbol) {
  function.module = modules_(function.module);
  function.file = files_(function.file);
  if (match_by_symbol) {
    const auto [first, end] = placed_functions_by_symbol_.equal_range(linker_name(function));
    for (auto candidate = first; candidate != end; ++candidate) {
      const FileId file = target_.functions[candidate->second].file;
      if (!file || !function.file || file == function.file) return candidate->second;
    }
  }
  if (!function.module || function.address == 0 || function.size == 0) {
    return builder_.function(function);
  }
  // In stripped code, what is known of a function's size depends on the run.
  FunctionId& id = functions_by_entry_[function.module.index][function.address];
  if (!id) {
    id = builder_.function(function);
    placed_functions_by_symbol_.emplace(linker_name(function), id);
  }
  const bool same = target_.functions[id].symbol == function.symbol;
  return same ? id : builder_.function(function);
}

void Appender::append_code(const Profile& source) {
  map_rows(modules_, source.modules, [&](const Module& module) { return add_module(module); });
  map_rows(files_, source.files, [&](const SourceFile& file) {
    const FileId id = builder_.file(file.path);
    if (target_.files[id].hash == 0) target_.files[id].hash = file.hash;
    return id;
  });
  const bool match_by_symbol = !has_function_addresses(source);
  map_rows(functions_, source.functions,
           [&](const Function& function) { return add_function(function, match_by_symbol); });
  map_rows(positions_, source.positions, [&](const Position& row) {
    return builder_.position({functions_(row.function), files_(row.file), row.line,
                              row.discriminator, positions_(row.inlined_at)});
  });
  map_rows(locations_, source.locations, [&](const Location& row) {
    return builder_.location(
        {modules_(row.module), row.address, functions_(row.function), positions_(row.position)});
  });
  map_rows(stacks_, source.stacks, [&](const StackNode& row) {
    return builder_.stack(stacks_(row.caller), locations_(row.location));
  });
  map_rows(regions_, source.regions,
           [&](const Region& row) { return builder_.region(regions_(row.parent), row.name); });
  IdMap<Lock> locks;
  map_rows(locks, source.locks, [&](const Lock& row) {
    return builder_.lock(
        {row.kind, row.name, modules_(row.module), row.address, files_(row.file), row.line});
  });
  map_rows(lock_waits_, source.lock_waits, [&](const LockWait& row) {
    return builder_.lock_wait({locks(row.lock), row.state, stacks_(row.holder)});
  });
}

void Appender::append_costs(const Profile& source, const AppendedParts& parts) {
  std::vector<uint64_t> wide(target_.events.size());
  const auto for_each_row = [&](const auto& table, auto add) {
    for (size_t row = 0; row < table.size(); ++row) {
      for (size_t event = 0; event < table.width(); ++event) {
        if (const auto column = parts.columns[event]) wide[*column] = table.values(row)[event];
      }
      add(table.key(row));
    }
  };
  for_each_row(source.self_costs, [&](const SelfCost& key) {
    builder_.add(SelfCost{locations_(key.location), threads_(key.thread)}, wide);
  });
  for_each_row(source.arcs, [&](const Arc& key) {
    const uint64_t calls = parts.call_counts ? key.calls : 0;
    builder_.add(Arc{locations_(key.site), locations_(key.callee), threads_(key.thread), calls},
                 wide);
  });
  for_each_row(source.call_sites, [&](const Arc& key) {
    builder_.add_call_site(
        {locations_(key.site), locations_(key.callee), threads_(key.thread), key.calls}, wide);
  });
  for_each_row(source.region_costs, [&](const RegionCost& key) {
    builder_.add(RegionCost{regions_(key.region), threads_(key.thread), key.entries}, wide);
  });
  std::vector<uint32_t> stack_cost_rows;
  for_each_row(source.stack_costs, [&](const StackCost& key) {
    stack_cost_rows.push_back(builder_.add(StackCost{stacks_(key.stack), threads_(key.thread),
                                                     regions_(key.region), lock_waits_(key.wait)},
                                           wide));
  });
  for (HeapFigure figure : source.heap_figures) {
    figure.stack_cost_row = stack_cost_rows[figure.stack_cost_row];
    builder_.add(figure);
  }
  if (!parts.threads) return;
  for (HeapSpan span : source.heap_spans) {
    span.stack_cost_row = stack_cost_rows[span.stack_cost_row];
    target_.heap_spans.push_back(span);
  }
  for (const TimedSample& sample : source.samples) {
    target_.samples.push_back({sample.time, stack_cost_rows[sample.stack_cost_row]});
  }
}

void Appender::append_counts(const Profile& source, const AppendedParts& parts) {
  target_.has_call_counts |= parts.call_counts && source.has_call_counts;
  if (parts.branches) {
    for (const BranchEdge& row : source.branches) {
      builder_.add(BranchEdge{locations_(row.from), locations_(row.to), row.kind, row.count});
    }
  }
  if (parts.line_counts) {
    for (const LineCount& row : source.line_counts) {
      builder_.add(
          LineCount{functions_(row.function), files_(row.file), row.line, row.count, row.kind});
    }
  }
  for (const CallDuration& row : source.call_durations) {
    builder_.add(CallDuration{functions_(row.function), row.nanoseconds, row.calls});
  }
}

void Appender::append_benchmarks(const Profile& source, const AppendedParts& parts) {
  for (const Benchmark& row : source.benchmarks) {
    const auto same = std::ranges::find(target_.benchmarks, row.name, &Benchmark::name);
    Benchmark& sum = same != target_.benchmarks.end()
                         ? *same
                         : target_.benchmarks.emplace_back(Benchmark{row.name});
    if (std::tie(row.outcome, row.remark) > std::tie(sum.outcome, sum.remark))
      std::tie(sum.outcome, sum.remark) = std::tie(row.outcome, row.remark);
    if (!row.thread) continue;
    sum.thread = threads_(row.thread);
    sum.iterations += row.iterations;
    sum.totals.resize(target_.events.size());
    for (size_t event = 0; event < row.totals.size(); ++event) {
      if (const auto column = parts.columns[event])
        sum.totals[*column].cost += row.totals[event].cost;
    }
    for (const BranchEdge& edge : row.branches)
      sum.branches.push_back({locations_(edge.from), locations_(edge.to), edge.kind, edge.count});
    for (const LineCount& line : row.line_counts) {
      sum.line_counts.push_back(
          {functions_(line.function), files_(line.file), line.line, line.count, line.kind});
    }
  }
}

// They go with the events that only such a profile has.
void Appender::append_data(const Profile& source, const AppendedParts& parts) {
  const auto event = source.find_event(data_event_names.back());
  if (!event || !parts.columns[*event]) return;
  IdMap<DataType> types;
  map_rows(types, source.data_types, [&](DataType type) {
    type.file = files_(type.file);
    return builder_.data_type(type);
  });
  IdMap<DataObject> objects;
  map_rows(objects, source.data_objects, [&](DataObject object) {
    object.module = modules_(object.module);
    object.file = files_(object.file);
    for (AllocatingCall& call : object.calls) call.location = locations_(call.location);
    return builder_.data_object(object);
  });
  const auto follow = [&](auto& row) {
    row.location = locations_(row.location);
    row.thread = threads_(row.thread);
    row.object = objects(row.object);
    row.type = types(row.type);
  };
  for (DataCost row : source.data_costs) {
    follow(row);
    builder_.add(row);
  }
  for (LineTransfer row : source.line_transfers) {
    follow(row);
    row.writer_location = locations_(row.writer_location);
    row.writer_thread = threads_(row.writer_thread);
    row.writer_object = objects(row.writer_object);
    row.writer_type = types(row.writer_type);
    builder_.add(row);
  }
}

}  // namespace tally
