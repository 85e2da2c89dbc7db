#include "collect/probe/patch_server.h"

#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>

#include "collect/patch/trampolines.h"
#include "collect/perf/proc_files.h"
#include "collect/shared_memory.h"

namespace tally {
namespace {

// No request has this reference. It keeps the server from going back to sleep.
constexpr uint32_t stop_serving = 1;

template <typename Element, typename Source>
meter::Ref<Element> copy_to_memory(const meter::Memory& memory, const std::vector<Source>& source) {
  auto* const copy = memory.claim<Element>(source.size() * sizeof(Source));
  if (copy == nullptr) fail("the memory for probes is full; raise 'ulimit -v' and 'ulimit -f'");
  std::copy_n(reinterpret_cast<const Element*>(source.data()), source.size(), copy);
  return memory.ref(copy);
}

void make_room_for_untimed_calls(const MeterMemory& memory, size_t probe_count) {
  meter::Ref<uint64_t>* group = &memory.at(
      memory.header().untimed_calls, meter::most_probes / meter::probes_per_group * sizeof *group);
  for (size_t first = 0; first < probe_count; first += meter::probes_per_group, ++group) {
    if (!*group)
      *group =
          copy_to_memory<uint64_t>(memory.memory(), std::vector<uint64_t>(meter::probes_per_group));
  }
}

std::string patch_failure(std::string_view module, std::string_view cause) {
  return fmt::format("Cannot patch {}: {}. Its calls are missing.", module, cause);
}

}  // namespace

PatchServer::PatchServer(const MeterMemory& memory, ProbeSelection selection,
                         std::string_view library)
    : memory_(memory), selection_(std::move(selection)) {
  const std::vector<meter::Ref<uint64_t>> groups(meter::most_probes / meter::probes_per_group);
  memory.header().untimed_calls = copy_to_memory<meter::Ref<uint64_t>>(memory.memory(), groups);
  make_room_for_untimed_calls(memory, next_probe_);
  std::vector<char> path(library.begin(), library.end());
  path.push_back('\0');
  memory.header().probe_library = copy_to_memory<char>(memory.memory(), path);
}

void PatchServer::start() {
  thread_ = std::thread([this] {
    try {
      serve();
    } catch (const std::exception& error) {
      failures_.insert(patch_failure("the modules that were loaded later", error.what()));
    }
    std::atomic_ref(memory_.header().is_closed) = 1;
  });
}

void PatchServer::stop() {
  if (!thread_.joinable()) return;
  meter::Header& header = memory_.header();
  std::atomic_ref(header.is_closed) = 1;
  std::atomic_ref(header.requests.units) = stop_serving;
  futex_wake(&header.requests.units);
  thread_.join();
}

void PatchServer::serve() {
  meter::Header& header = memory_.header();
  while (true) {
    meter::Ref<meter::ModuleRequest> next{std::atomic_ref(header.requests.units).exchange(0)};
    if (std::atomic_ref(header.is_closed) != 0) return;
    if (!next) syscall(SYS_futex, &header.requests.units, FUTEX_WAIT, 0, nullptr);
    while (next) {
      meter::ModuleRequest& request = memory_.at(next);
      next = request.next;
      answer(request);
      std::atomic_ref(request.state) = meter::ModuleRequest::answered;
      futex_wake(&request.state);
    }
  }
}

void PatchServer::answer(meter::ModuleRequest& request) {
  const std::vector<MappedCode> map = memory_map_of(static_cast<pid_t>(request.pid));
  const auto mapping = std::ranges::upper_bound(map, request.address_inside, {}, &MappedCode::end);
  if (mapping == map.end() || mapping->start > request.address_inside) {
    failures_.insert(patch_failure("a module", "its process is gone or may not be inspected"));
    return;
  }
  if (mapping->path == "[vdso]") return;
  try {
    const size_t module = module_at(*mapping);
    add_patches(request, modules_[module], map);
    answered_.emplace(&request, module);
  } catch (const Error& error) {
    failures_.insert(patch_failure(mapping->path, error.what()));
  }
}

size_t PatchServer::module_at(const MappedCode& mapping) {
  const std::string& path = mapping.path;
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) fail("{}", std::strerror(errno));
  if (mapping.is_deleted) fail("its file was replaced after it was loaded");
  const std::string identity = fmt::format("{} {} {}.{}", path, status.st_ino,
                                           status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  if (const auto known = module_by_identity_.find(identity); known != module_by_identity_.end()) {
    return known->second;
  }
  ModulePlan plan = plan_module(ElfFile(path), selection_);
  const size_t count = plan.functions.size();
  if (next_probe_ + count > meter::most_probes) fail("too many functions are probed");
  make_room_for_untimed_calls(memory_, next_probe_ + count);
  const size_t code_size =
      emit_trampolines(plan, {.code_address = loaded_range(plan.file, 0).start}).code.size();
  modules_.push_back({std::move(plan), next_probe_, code_size});
  next_probe_ += count;
  return module_by_identity_[identity] = modules_.size() - 1;
}

void PatchServer::add_patches(meter::ModuleRequest& request, const Module& module,
                              const std::vector<MappedCode>& map) {
  if (module.plan.functions.empty()) return;
  const auto address =
      free_pages_near(map, loaded_range(module.plan.file, request.bias), module.code_size);
  if (!address) fail("there are no free addresses near it");
  const Trampolines trampolines =
      emit_trampolines(module.plan, {request.bias, *address, request.routines, module.first_probe});
  request.code = copy_to_memory<char>(memory_.memory(), trampolines.code);
  request.patches = copy_to_memory<meter::Patch>(memory_.memory(), trampolines.patches);
  request.code_address = *address;
  request.code_size = trampolines.code.size();
  request.patch_count = trampolines.patches.size();
}

std::optional<std::pair<const ElfFile*, uint64_t>> PatchServer::site_of(
    const meter::CallOrigin& origin) const {
  const auto found = origin.module ? answered_.find(&memory_.at(origin.module)) : answered_.end();
  if (found == answered_.end()) return std::nullopt;
  const ElfFile& file = modules_[found->second].plan.file;
  const uint64_t address = origin.return_address - 1 - found->first->bias;
  if (!loaded_range(file, 0).contains(address)) return std::nullopt;
  return std::pair(&file, address);
}

std::set<std::string> PatchServer::failures() const {
  std::set<std::string> all = failures_;
  for (const auto& [request, module] : answered_) {
    if (request->state != meter::ModuleRequest::failed) continue;
    all.insert(patch_failure(modules_[module].plan.file.path(),
                             request->error == ESTALE ? "its code in memory differs from the file"
                                                      : std::strerror(request->error)));
  }
  return all;
}

}  // namespace tally
