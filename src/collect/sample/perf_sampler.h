#pragma once

#include "collect/sample/recorder.h"
#include "collect/sample/sampler.h"
#include "collect/subject.h"
#include "recording/events/event_recipe.h"

namespace tally {

// Starts the subject and samples it with perf events. The kernel copies the registers and the top
// of the stack, and tally unwinds the copy while the thread runs on.
void sample_with_perf(const SampleOptions& options, const EventRecipe& event, Subject& subject,
                      Recorder& recorder);

}  // namespace tally
