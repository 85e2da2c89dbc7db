#pragma once

#include <sys/types.h>

#include <algorithm>
#include <map>

namespace tally {

// Threads that take turns to be looked at, so that a tick costs the same however many there are.
template <typename Watched>
class Rota {
public:
  static constexpr size_t looks_per_tick = 16;

  std::map<pid_t, Watched>& threads() { return threads_; }

  // `visit` must not add or remove threads.
  template <typename Visit>
  void visit_next(Visit visit) {
    auto next = threads_.upper_bound(last_);
    for (size_t left = std::min(looks_per_tick, threads_.size()); left > 0; --left, ++next) {
      if (next == threads_.end()) next = threads_.begin();
      last_ = next->first;
      visit(next->second);
    }
  }

private:
  std::map<pid_t, Watched> threads_;
  pid_t last_ = 0;
};

}  // namespace tally
