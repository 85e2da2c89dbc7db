#include "collect/count/counted_modules.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "profile/markers.h"
#include "symbols/entry_points.h"
#include "symbols/symbolize.h"

namespace tally {

using recording::CodePart;
using recording::FileTable;

namespace {

// A place has 16 bits for its module. Code in further files counts as generated.
constexpr size_t most_modules = 0xffff;
constexpr size_t most_kept_descriptors = 500;

}  // namespace

CountedModules::CountedModules(const SharedSession& session, const FunctionTriggers& triggers)
    : session_(session), triggers_(triggers) {
  modules_.push_back({.path = std::string(generated_module)});
  if (session->settings.charges_data) data_ = std::make_unique<DataCatalogue>(session);
  for (const auto* globs :
       {&triggers.toggle, &triggers.dump_before, &triggers.dump_after, &triggers.zero_before}) {
    unmatched_globs_.insert(globs->begin(), globs->end());
  }
}

uint32_t CountedModules::add_generated_code() {
  if (modules_.size() == most_modules) return 0;
  modules_.push_back({.path = std::string(generated_module)});
  return modules_.size() - 1;
}

CountedModule::Table CountedModules::write_table(uint32_t number, const std::string& path,
                                                 const ElfFile& file) {
  std::vector<CodePart> parts;
  for (const FunctionPart& part : function_parts(file)) {
    const auto distance = static_cast<int64_t>(part.entry - part.start);
    if (part.end - part.start > UINT32_MAX || distance != static_cast<int32_t>(distance)) continue;
    parts.push_back({part.start, 0, part.is_called, 0, 0,
                     static_cast<uint32_t>(part.end - part.start), static_cast<int32_t>(distance)});
  }
  const auto flag_entry = [&](uint64_t address, uint8_t flag) {
    const auto part = std::ranges::partition_point(
        parts, [&](const CodePart& each) { return each.start < address; });
    if (part == parts.end() || part->start != address) return false;
    part->flags |= flag;
    return true;
  };
  if (triggers_.harness) {
    for (const auto& [address, hook] : find_harness_hooks(file, *triggers_.harness))
      flag_entry(address, static_cast<uint8_t>(hook) << CodePart::hook_shift);
  }
  const std::pair<const std::vector<std::string>&, CodePart::Flag> flags[] = {
      {triggers_.toggle, CodePart::toggles},
      {triggers_.dump_before, CodePart::dumps_before},
      {triggers_.dump_after, CodePart::dumps_after},
      {triggers_.zero_before, CodePart::zeroes_before}};
  for (const auto& [globs, flag] : flags) {
    for (const std::string& glob : globs) {
      for (const uint64_t address : matching_entries(file, {glob})) {
        if (flag_entry(address, flag)) unmatched_globs_.erase(glob);
      }
    }
  }

  const uint32_t extent = session_->extent_count++;
  std::vector<recording::data::Variable> variables;
  if (data_)
    variables = data_->add_module(number, path, file, parts, *session_.map<FileTable>(extent));
  const size_t size =
      sizeof(FileTable) + std::span(parts).size_bytes() + std::span(variables).size_bytes();
  const auto table = session_.map<FileTable>(extent, size);
  table->variable_count = variables.size();
  table->module = number;
  table->part_count = parts.size();
  size_t count = 0;
  for (const AddressRange& range : plt_ranges(file)) {
    if (count < std::size(table->stubs)) table->stubs[count++] = {range.start, range.end};
  }
  CodePart* const end = std::ranges::copy(parts, reinterpret_cast<CodePart*>(table.get() + 1)).out;
  std::ranges::copy(variables, reinterpret_cast<recording::data::Variable*>(end));
  table->kind = recording::ExtentKind::file_table;
  return {extent, size};
}

uint32_t CountedModules::add_file(const std::string& path, Descriptor descriptor) {
  auto file =
      ElfFile::try_open(descriptor ? fmt::format("/proc/self/fd/{}", descriptor.get()) : path);
  if (!file || modules_.size() == most_modules) return 0;
  // A separate debug file is found from the file's own name.
  if (auto named = ElfFile::try_open(path); named && named->build_id() == file->build_id())
    file = named;
  const auto number = static_cast<uint32_t>(modules_.size());
  const CountedModule::Table table = write_table(number, path, *file);
  if (number > most_kept_descriptors) descriptor = Descriptor();
  modules_.push_back({path, std::move(file), std::move(descriptor), table});
  return number;
}

// 0 if it is no ELF file.
uint32_t CountedModules::find_module(const recording::ThreadSlab& slab) {
  std::string path = text_of(slab.mailbox);
  const auto their_descriptor = static_cast<int>(slab.mailbox.numbers[0]);
  Descriptor descriptor;
  struct stat status {};
  if (their_descriptor >= 0) {
    constexpr int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
    const std::string link =
        fmt::format("/proc/{}/task/{}/fd/{}", slab.pid, slab.tid, their_descriptor);
    if (!slab.has_foreign_pids) descriptor = Descriptor(open(link.c_str(), flags));
    if (!descriptor) descriptor = Descriptor(open(path.c_str(), flags));
    if (!descriptor || fstat(descriptor.get(), &status) != 0 || !S_ISREG(status.st_mode)) return 0;
  }
  constexpr std::string_view deleted = " (deleted)";
  if (path.ends_with(deleted)) path.resize(path.size() - deleted.size());
  const auto [entry, is_new] = numbers_.try_emplace(
      {status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec});
  if (is_new) entry->second = add_file(path, std::move(descriptor));
  return entry->second;
}

std::string CountedModules::function_name(Place entry) const {
  const Profile named = describe_addresses({modules_.at(module_of_place(entry)).path},
                                           std::array{address_of_place(entry)});
  return named.functions[named.locations.begin()->function].name;
}

void CountedModules::describe_file(recording::ThreadSlab& slab) {
  const CountedModule& module = modules_[find_module(slab)];
  uint64_t* numbers = slab.mailbox.numbers;
  const auto address = module.file ? module.file->address_of_offset(numbers[1]) : std::nullopt;
  numbers[0] = address ? module.table.extent : 0;
  numbers[1] = address.value_or(0);
  numbers[2] = module.table.size;
}

}  // namespace tally
