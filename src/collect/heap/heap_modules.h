#pragma once

// Answers the recorders' questions about code: patches each module as it is loaded, and says where
// its unwind tables are.

#include <deque>
#include <set>

#include "collect/heap/allocators.h"
#include "collect/heap/process_memory.h"
#include "collect/patch/patch_plan.h"
#include "collect/sample/code_file.h"

namespace tally {

class HeapModules {
public:
  struct File {
    CodeFile* code = nullptr;
    heap::Module layout;  // in link-time addresses
    std::optional<PatchPlan> plan;
    size_t trampoline_size = 0;
    bool has_allocator = false;
    bool keeps_own_blocks = false;  // it is a C library that cannot be asked to free them
  };

  HeapModules(uint64_t hook_routine, std::vector<PoolFunction> pools);

  void list_modules(heap::Mailbox& mailbox);
  void describe_frame(heap::Mailbox& mailbox);

  // By the number in a heap::Place.
  const std::deque<File>& files() const { return files_; }
  std::set<std::string> warnings() const;

private:
  const File* file_at(pid_t process, const MappedCode& mapping);
  void study(File& file, const ElfFile& binary);
  bool patch(const File& file, uint64_t bias, const MappedCode& mapping,
             const std::vector<MappedCode>& map, const ProcessMemory& memory,
             heap::Mailbox& mailbox);

  uint64_t hook_routine_;
  std::vector<PoolFunction> pools_;
  std::vector<std::string> unmatched_pools_;
  CodeFiles code_files_;
  std::deque<File> files_;
  std::map<const CodeFile*, const File*> known_;
  std::set<std::string> warnings_;
};

}  // namespace tally
