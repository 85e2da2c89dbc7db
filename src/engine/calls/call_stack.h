#pragma once

// A thread's shadow stack of open calls, as the engine's own code works on it. Translated code does
// the same for the common cases; see translate/call_emitter.h. Only the owner touches a stack.

#include <span>

#include "engine/calls/call_graph.h"
#include "engine/thread.h"

namespace tally::engine {

// Translated code that passes any return on to the engine. It is the `resume` of the frames that
// the engine opens.
extern const uint8_t* return_to_engine;

class CallStack {
public:
  explicit CallStack(Thread& thread) : thread_(thread) {}

  // Frames are numbered from 1; frame 0 is the sentinel.
  size_t depth() const { return sentinel() - thread_.top; }
  Frame& operator[](size_t index) const { return *(sentinel() - index); }
  // The innermost first.
  std::span<Frame> frames() const { return {thread_.top, depth()}; }
  // The frame that begins the chain of tail calls that this one is in.
  size_t start_of_chain(size_t index) const;
  uint64_t stack_after_return(size_t index) const {
    return index != 0 ? (*this)[start_of_chain(index)].stack_pointer + 8 : 0;
  }
  bool is_active(Slot function) const { return activations(function) != 0; }

  // Opens a frame, without counting a call.
  void push(Slot arc, uint64_t stack_pointer) const;
  // Enters a function by a jump. An active function is charged by its outer frame and gets no
  // second one, so a chain of tail calls stays short.
  void push_tail_call(Slot arc) const;
  // Gives inlined calls their frames.
  void push_inlined(InlinedId innermost) const;
  // Opens the first frame, for the function around the thread's pc. Needs the EngineLock.
  void push_root(bool is_called) const;
  // Copies as many frames as fit, the innermost first, for opening them again elsewhere. Tail calls
  // that have a context but no frame are among them. Returns how many there are in all.
  size_t copy_to(std::span<Frame> copy) const;
  // The same into the thread's scratch memory.
  std::span<Frame> copy_aside() const;
  std::span<Frame> scratch() const {
    return {&thread_.at<Frame>(thread_area::scratch), thread_area::scratch_size / sizeof(Frame)};
  }
  // Empties the stack without charging anything, and opens these frames.
  void restart_with(std::span<const Frame> frames) const;
  // Once the call has its frame.
  void count_call(Slot arc) const;
  void count_entry(Slot arc) const;  // into a function's middle
  // Closes frames, and charges their arcs, until `depth` are left.
  void pop_to(size_t depth) const;

  // Code that does not count opens neither the arcs nor the contexts of its frames, and would not
  // close those of others. This opens them, and leaves all the frames so far to the engine to
  // close. It must come before `Thread::is_counting` changes.
  void settle() const;
  // For when the translations that the frames from `first` on would return to are the wrong ones.
  void forget_resumes(size_t first = 0) const;
  // Closes all the frames but a few of the first, which leaves the calls' costs incomplete.
  void recover_from_overflow() const;

private:
  Frame* sentinel() const { return &thread_.at<Frame>(thread_area::shadow_stack_end) - 1; }
  int32_t& activations(Slot function) const { return thread_.at<int32_t>(function); }
  void add_frame(const Frame& frame) const;
  void open_arc(Slot arc) const;
  void open_context(Frame& frame) const;
  // From the innermost frame, as opposed to leaving it by a jump or an exception.
  bool has_just_returned() const;
  void pop() const;

  Thread& thread_;
};

}  // namespace tally::engine
