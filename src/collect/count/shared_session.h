#pragma once

// tally's side of the memory that it shares with the engine; see recording/session.h.

#include <sys/types.h>

#include <memory>
#include <string>

#include "collect/shared_memory.h"
#include "recording/session.h"

namespace tally {

class SharedSession {
public:
  // Creates a session, and listens to it until destroyed.
  explicit SharedSession(const recording::EngineSettings& settings);
  // Opens the session of the `tally count` that is this process or one of its ancestors.
  static SharedSession of_process(pid_t process);
  SharedSession(SharedSession&&) = default;
  ~SharedSession();

  recording::Session* operator->() const { return header_.get(); }
  int file() const { return file_.get(); }

  // False if hard limits leave the engine no room. Session::problems then says which.
  bool can_count() const;
  // In a child of tally's: executes the program that is to be launched, without the engine.
  [[noreturn]] void run_natively(char* const* arguments) const;

  template <typename T>
  Mapped<T> map(uint32_t extent, size_t size = sizeof(T)) const {
    return std::static_pointer_cast<T>(map_bytes(extent, size));
  }
  recording::ExtentKind kind_of(uint32_t extent) const;
  void free_extent(uint32_t extent) const;

  // Safe in a signal handler.
  void ring_doorbell() const;
  // Returns early if the doorbell's count is no longer `seen`.
  void wait_for_doorbell(uint32_t seen, int milliseconds) const;

private:
  explicit SharedSession(Descriptor file);
  void fit_into_address_limits() const;
  Mapped<void> map_bytes(uint32_t extent, size_t size) const;

  Descriptor file_;
  Mapped<recording::Session> header_;
  bool is_owner_ = false;
};

void answer(recording::Mailbox& mailbox);
// The mailbox's text, which another process wrote.
std::string text_of(const recording::Mailbox& mailbox);
void set_text(recording::Mailbox& mailbox, std::string_view text);

// Has the tally that is counting this process write its profile so far to an absolute path.
void request_snapshot(pid_t process, const std::string& path);

}  // namespace tally
