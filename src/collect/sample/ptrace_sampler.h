#pragma once

#include "collect/sample/recorder.h"
#include "collect/sample/sampler.h"
#include "collect/subject.h"

namespace tally {

// Starts the subject and samples it without perf events, by stopping its running threads for a
// moment. It sends no signals, and leaves sleeping threads alone.
void sample_with_ptrace(const SampleOptions& options, Subject& subject, Recorder& recorder);

}  // namespace tally
