#pragma once

namespace tally::profiler {

// Runs work one piece at a time, with all signals blocked, on a stack of the library's own. So no
// handler can re-enter it, and it does not matter how little stack the calling thread has left.
class Exclusive {
public:
  template <typename Work>
  static void run(Work work) {
    run([](void* context) { (*static_cast<Work*>(context))(); }, &work);
  }

  // In the child of a fork, where the thread that held the lock is gone.
  static void unlock_after_fork();

private:
  static void run(void (*work)(void*), void* context);
};

}  // namespace tally::profiler
