#pragma once

#include <tally/compat/gperftools/profiler.h>

#include <string_view>

#include "runtime/profiler/settings.h"

namespace tally::profiler {

// The one profile that a process can have running. These may be called from any thread and, once
// prepare() has been, from a signal handler.

const Settings& prepare();
// A name that is `shared` with other processes gets the process id added.
bool start(std::string_view name, const ProfilerOptions& options, bool shared = false);
void stop();
void flush();
bool is_running();
void describe(ProfilerState& state);
void register_thread();

}  // namespace tally::profiler
