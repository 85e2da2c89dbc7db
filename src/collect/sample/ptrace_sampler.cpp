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

// The tracing has a thread of its own, since the end of that thread lets every tracee go without
// waking those that sleep, as detaching them would.
void sample_with_ptrace(const SampleOptions& options, Subject& subject, Recorder& recorder) {
  if (options.command.empty()) {
    std::async(std::launch::async, [&, process = subject.start()] {
      Tracer tracer(options, recorder);
      tracer.attach(process);
      tracer.sample_until_over(subject);
    }).get();
    return;
  }
  const StartingGate gate;
  auto tracing =
      std::async(std::launch::async, [&] { trace_launched(options, gate, subject, recorder); });
  try {
    subject.start([&] { gate.wait_in_child(); });
  } catch (...) {
    gate.close_for_good();
    throw;
  }
  tracing.get();
}

}  // namespace tally
