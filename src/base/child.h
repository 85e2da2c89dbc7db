#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/process.h"

namespace tally {

// The user's program, for which tally stands in towards the shell. Signals that would end tally go
// to the program instead, so that tally lives to save the profile. Ctrl-Z stops tally only once the
// program has stopped, since it may handle the signal, or still be reading the terminal.
// Only one may exist at a time.
class Child {
public:
  // As start_process. A signal handler calls `on_news` whenever has_ended() may have work to do.
  Child(const std::string& path, const std::vector<std::string>& arguments,
        const std::function<void()>& prepare = {}, std::function<void()> on_news = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t id() const { return id_; }

  // Does not return while tally is stopped with the program. One that has ended stays in /proc
  // until wait().
  bool has_ended() const;
  ExitStatus wait() const;

  // For a tracer, which alone sees that the program has stopped: stops tally too if a shell is
  // waiting for that, and continues the program afterwards. Returns whether it did.
  static bool follow_stop(int signal);

private:
  void handle(int number, void (*handler)(int, siginfo_t*, void*));
  void restore_actions() const;

  std::function<void()> on_news_;
  std::map<int, struct sigaction> previous_actions_;
  pid_t id_ = 0;
};

}  // namespace tally
