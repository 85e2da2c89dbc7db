#pragma once

// tally's side of the memory that it shares with the heap recorders; see recording/heap/session.h.

#include <string>
#include <string_view>

#include "collect/shared_memory.h"
#include "recording/heap/books.h"
#include "recording/heap/session.h"

namespace tally {

class HeapSession {
public:
  explicit HeapSession(bool counts_time_in_bytes);
  HeapSession(const HeapSession&) = delete;
  HeapSession& operator=(const HeapSession&) = delete;
  ~HeapSession() { header_->is_closed = true; }

  heap::Session* operator->() const { return header_.get(); }
  const Mapped<heap::Session>& header() const { return header_; }
  // By which a process of the program opens it.
  std::string path() const;
  uint64_t now() const;

  // Only its Process.
  Mapped<heap::Process> map_process(size_t window) const;
  // All that is in use of a window whose process has ended.
  std::pair<Mapped<void>, std::string_view> map_window(size_t window) const;
  // The same as of one instant, while its process runs on.
  std::string copy_window(size_t window) const;
  void free_window(size_t window) const;

private:
  Descriptor file_;
  Mapped<heap::Session> header_;
};

// Safe in a signal handler.
void ring_doorbell(heap::Session& session);
void answer(heap::Mailbox& mailbox);
std::string text_of(const heap::Mailbox& mailbox);

// Has the `tally heap` that runs this process write its profile so far to an absolute path.
// Returns false if there is none.
bool request_heap_snapshot(pid_t process, const std::string& path);

}  // namespace tally
