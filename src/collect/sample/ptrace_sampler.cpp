#include "collect/sample/ptrace_sampler.h"

#include <sys/socket.h>
#include <unistd.h>

#include <future>

#include "base/error.h"
#include "collect/sample/tracer.h"

namespace tally {
namespace {

// Holds a new child back from its exec until it is traced.
class StartingGate {
public:
  StartingGate() {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
      fail_with_errno("sampler", "start");
    }
    child_end_ = Descriptor(ends[0]);
    tracer_end_ = Descriptor(ends[1]);
  }

  void wait_in_child() const {
    const pid_t self = getpid();
    char go = 0;
    close(tracer_end_.get());
    if (write(child_end_.get(), &self, sizeof self) < 0 || read(child_end_.get(), &go, 1) != 1) {
      _exit(LaunchError::cannot_run);
    }
  }

  // Nothing if the gate was closed first.
  std::optional<pid_t> await_child() const {
    pid_t child = 0;
    if (read(tracer_end_.get(), &child, sizeof child) != sizeof child) return std::nullopt;
    return child;
  }

  void open() const { send(tracer_end_.get(), "!", 1, MSG_NOSIGNAL); }
  void close_for_good() const { shutdown(tracer_end_.get(), SHUT_RDWR); }

private:
  Descriptor child_end_;
  Descriptor tracer_end_;
};

// The end of the thread that traces lets every tracee go without waking those that sleep, as
// detaching them would.
std::future<void> in_own_thread(const std::function<void()>& trace) {
  const BlockedSignals left_to_main_thread;
  return std::async(std::launch::async, trace);
}

// A traced process would soon wait for a stopped tally, so Ctrl-Z lets it go until tally continues.
void trace_attached(const SampleOptions& options, Subject& subject, Recorder& recorder) {
  const pid_t process = subject.start();
  do {
    const BlockedSignals stop_request{SIGTSTP};
    in_own_thread([&] {
      Tracer tracer(options, recorder);
      tracer.attach(process);
      tracer.sample_until_over(subject, [&] { return stop_request.is_one_pending(); });
    }).get();
    if (!stop_request.is_one_pending()) return;
  } while (subject.wait_until(0) && !subject.has_ended());
}

void trace_launched(const SampleOptions& options, const StartingGate& gate, Subject& subject,
                    Recorder& recorder) {
  const auto child = gate.await_child();
  if (!child) return;
  Tracer tracer(options, recorder);
  try {
    recorder.processes().launched(*child, options.command);
    tracer.attach(*child);
  } catch (...) {
    gate.close_for_good();
    throw;
  }
  gate.open();
  tracer.sample_until_over(subject);
}

}  // namespace

void sample_with_ptrace(const SampleOptions& options, Subject& subject, Recorder& recorder) {
  if (options.command.empty()) return trace_attached(options, subject, recorder);
  const StartingGate gate;
  auto tracing = in_own_thread([&] { trace_launched(options, gate, subject, recorder); });
  try {
    subject.start([&] { gate.wait_in_child(); });
  } catch (...) {
    gate.close_for_good();
    throw;
  }
  tracing.get();
}

}  // namespace tally
