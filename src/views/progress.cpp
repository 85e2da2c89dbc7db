#include "views/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <thread>

#include "base/text.h"
#include "views/terminal.h"

namespace tally {

class Progress::Display {
public:
  explicit Display(std::string activity) : activity_(std::move(activity)) {
    // The thread must take no signal that the main thread holds back.
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    thread_ = std::thread([this] { show_until_done(); });
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }
  Display(const Display&) = delete;
  Display& operator=(const Display&) = delete;

  ~Display() {
    {
      const std::lock_guard lock(mutex_);
      is_done_ = true;
    }
    done_.notify_one();
    thread_.join();
  }

  void describe(std::string activity) {
    const std::lock_guard lock(mutex_);
    activity_ = std::move(activity);
  }

private:
  void show_until_done() {
    using namespace std::chrono_literals;
    const auto start = std::chrono::steady_clock::now();
    std::unique_lock lock(mutex_);
    for (auto pause = 1000ms; !done_.wait_for(lock, pause, [this] { return is_done_; });
         pause = 200ms) {
      const auto seconds = (std::chrono::steady_clock::now() - start) / 1s;
      draw(cut_to_width(fmt::format("tally: {} ({} s)", printable(activity_), seconds), width_ - 1,
                        Cut::middle));
    }
    if (drawn_ > 0) draw("");
  }

  // The cursor goes back to the start, so that a warning overwrites the line.
  void draw(const std::string& line) {
    const size_t width = display_width(line);
    std::fputs((line + std::string(drawn_ - std::min(drawn_, width), ' ') + "\r").c_str(), stderr);
    drawn_ = width;
  }

  std::string activity_;
  size_t width_ = Terminal::on(STDERR_FILENO).width;
  size_t drawn_ = 0;
  bool is_done_ = false;
  std::mutex mutex_;
  std::condition_variable done_;
  std::thread thread_;
};

Progress::Progress(std::string activity) {
  if (isatty(STDERR_FILENO) != 0) display_ = std::make_unique<Display>(std::move(activity));
}

Progress::~Progress() = default;

void Progress::describe(std::string activity) {
  if (display_) display_->describe(std::move(activity));
}

}  // namespace tally
