#pragma once

#include <csignal>
#include <initializer_list>

namespace tally {

// Holds signals back from this thread, and from the threads that it starts meanwhile.
class BlockedSignals {
public:
  BlockedSignals();  // all of them
  explicit BlockedSignals(std::initializer_list<int> numbers);
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { restore(); }

  void restore() const;
  const sigset_t& set() const { return set_; }
  bool is_one_pending() const;

private:
  sigset_t set_{};
  sigset_t previous_{};
};

// For a signal that has asked tally to finish. Supervisors and closing terminals send theirs twice,
// and the second must not cost the profile. A second Ctrl-C still ends tally at once.
void withstand_repeats(int number);

}  // namespace tally
