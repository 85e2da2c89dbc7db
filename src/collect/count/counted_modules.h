#pragma once

// The files and generated code that a counted program runs. A module's number is its index.

#include <sys/types.h>

#include <ctime>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "collect/count/count_options.h"
#include "collect/count/data/catalogue.h"
#include "collect/count/shared_session.h"
#include "collect/count/thread_costs.h"
#include "recording/thread_slab.h"
#include "symbols/elf_file.h"

namespace tally {

struct CountedModule {
  // Its FileTable, with what follows that.
  struct Table {
    uint32_t extent = 0;
    size_t size = 0;
  };

  std::string path;
  std::optional<ElfFile> file;  // none for generated code
  Descriptor descriptor{-1};    // keeps a file that the program deletes or replaces
  Table table;
  std::set<uint32_t> pids;  // whose perf maps may name generated code
};

class CountedModules {
public:
  CountedModules(const SharedSession& session, const FunctionTriggers& triggers);

  // Answers a thread's `describe_file`.
  void describe_file(recording::ThreadSlab& slab);
  uint32_t add_generated_code();

  // The short name of the function with this entry.
  std::string function_name(Place entry) const;

  CountedModule& operator[](uint32_t number) { return modules_.at(number); }
  const std::vector<CountedModule>& all() const { return modules_; }
  // Null unless accesses are charged to data.
  DataCatalogue* data() const { return data_.get(); }
  int64_t start_time() const { return start_time_; }
  // The globs that no function has matched.
  const std::set<std::string>& unmatched_globs() const { return unmatched_globs_; }

private:
  using FileIdentity = std::tuple<dev_t, ino_t, time_t, int64_t>;

  uint32_t find_module(const recording::ThreadSlab& slab);
  uint32_t add_file(const std::string& path, Descriptor descriptor);
  CountedModule::Table write_table(uint32_t number, const std::string& path, const ElfFile& file);

  const SharedSession& session_;
  const FunctionTriggers& triggers_;
  const int64_t start_time_ = std::time(nullptr);
  std::vector<CountedModule> modules_;
  std::map<FileIdentity, uint32_t> numbers_;
  std::set<std::string> unmatched_globs_;
  std::unique_ptr<DataCatalogue> data_;
};

}  // namespace tally
