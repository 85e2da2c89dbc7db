#pragma once

// A thread's shadow stack of open calls, as the engine's own code works on it. Translated code does
// the same for the common cases; see translate/call_emitter.h. Only the owner touches a stack.

#include "engine/calls/call_graph.h"
#include "engine/thread.h"

namespace tally::engine {

using recording::Frame;

inline int32_t frame_size() {
  return static_cast<int32_t>(recording::size_with_events<Frame>(settings.event_count()));
}

// Translated code that passes any return on to the engine; a frame's `resume` when no better is
// known.
extern const uint8_t* return_to_engine;

class CallStack {
public:
  explicit CallStack(Thread& thread) : thread_(thread) {}

  // Frames are numbered from 1; frame 0 is the sentinel.
  size_t depth() const { return (thread_.slab().top - address_of(&(*this)[0])) / frame_size(); }
  Frame& operator[](size_t index) const {
    return thread_.at<Frame>(recording::areas::frames.start + index * frame_size());
  }
  Frame& top() const { return *pointer<Frame>(thread_.slab().top); }
  // Where translated code prepares a call.
  Frame& next() const { return *pointer<Frame>(thread_.slab().top + frame_size()); }

  // Opens a frame, without counting a call.
  void push(Slot arc, uint64_t stack_pointer, const uint8_t* resume = return_to_engine) const;
  void count_call(Slot arc) const;
  // Enters a function by a jump. As in translated code, an active function gets no second frame.
  void push_tail_call(Slot arc) const;
  // Opens the first frame, for the function around the thread's pc. Needs the EngineLock.
  void push_root(bool is_called) const;
  // Closes frames, and charges their arcs, until `depth` are left.
  void pop_to(size_t depth) const;

  // Code that does not count leaves all but the first running total out of its frames. This fills
  // them in, before they begin to grow.
  void start_counting() const;
  // For when the translations that the frames would return to are no longer the right ones.
  void forget_resumes() const;
  // Closes all the frames but a few of the first, which leaves the calls' costs incomplete.
  void recover_from_overflow() const;
  // Opens the `count` frames that `frames` holds, in this stack's own layout.
  void reopen(const Frame* frames, size_t count) const;

private:
  void pop() const;
  void note_totals(Frame& frame) const;

  Thread& thread_;
};

}  // namespace tally::engine
