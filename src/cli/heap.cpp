#include "collect/heap/heap.h"

#include "cli/commands.h"
#include "cli/recording.h"

namespace tally {

int run_heap(const Arguments& arguments) {
  Options options("heap",
                  "Record every allocation of an unmodified program: who allocates, what makes the "
                  "peak, and what leaks.");
  Recording recording("heap", options);
  std::vector<std::string> allocating;
  std::vector<std::string> reallocating;
  std::vector<std::string> freeing;
  HeapOptions heap;
  options.value("--alloc", allocating, "GLOB[:N|:NxM|=BYTES]",
                "A pool's function, and the arguments that give the size (default 1)");
  options.value("--realloc", reallocating, "GLOB[:N,M]",
                "One that resizes, and its pointer and size (default 1,2)");
  options.value("--free", freeing, "GLOB[:N]", "One that frees, and its pointer (default 1)");
  options.program(heap.command);
  options.parse(arguments);
  for (const std::string& text : allocating)
    heap.pools.push_back(parse_pool_function("--alloc", text, heap::HookKind::allocate));
  for (const std::string& text : reallocating)
    heap.pools.push_back(parse_pool_function("--realloc", text, heap::HookKind::reallocate));
  for (const std::string& text : freeing)
    heap.pools.push_back(parse_pool_function("--free", text, heap::HookKind::release));

  recording.start(heap.command);
  heap.on_snapshot = [&](Collected& snapshot, const std::string& path) {
    recording.save_snapshot(std::move(snapshot), path);
  };
  recording.finish(record_heap(heap));
}

}  // namespace tally
