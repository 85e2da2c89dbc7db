#pragma once

#include <map>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "collect/meter/meter_memory.h"
#include "collect/patch/free_pages.h"
#include "collect/probe/module_plan.h"
#include "recording/meter/patches.h"

namespace tally {

// Answers the probe libraries of a process tree with the patches for their modules.
class PatchServer {
public:
  struct Module {
    ModulePlan plan;
    uint32_t first_probe = 0;  // the number of the plan's first function
    size_t code_size = 0;      // of its trampolines, wherever they are
  };

  PatchServer(const MeterMemory& memory, ProbeSelection selection, std::string_view library);
  PatchServer(const PatchServer&) = delete;
  PatchServer& operator=(const PatchServer&) = delete;
  ~PatchServer() { stop(); }

  // It serves on a thread of its own. The other functions are for when it has stopped.
  void start();
  void stop();

  const std::vector<Module>& modules() const { return modules_; }
  // The file and the link-time address of an instruction that made a call, if that is in a file.
  std::optional<std::pair<const ElfFile*, uint64_t>> site_of(const meter::CallOrigin& origin) const;
  // For each module that could not be patched in some process.
  std::set<std::string> failures() const;

private:
  void serve();
  void answer(meter::ModuleRequest& request);
  size_t module_at(const MappedCode& mapping);
  void add_patches(meter::ModuleRequest& request, const Module& module,
                   const std::vector<MappedCode>& map);

  const MeterMemory& memory_;
  ProbeSelection selection_;
  std::vector<Module> modules_;
  std::map<std::string, size_t> module_by_identity_;
  uint32_t next_probe_ = meter::first_probe;
  std::map<const meter::ModuleRequest*, size_t> answered_;  // with their modules
  std::set<std::string> failures_;
  std::thread thread_;
};

}  // namespace tally
