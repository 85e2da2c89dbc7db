// PAPI's four high-level calls. Their regions are also tally's.

#include <pthread.h>
#include <tally/papi/papi.h>
#include <tally/region.h>

#include <cstdlib>
#include <mutex>
#include <new>

#include "runtime/papi/output.h"

namespace tally::papi {
namespace {

// The lock keeps the output from being written while its thread is still at work.
struct GuardedLog {
  explicit GuardedLog(const Settings& settings) : log(settings) {}
  std::mutex lock;
  ThreadLog log;
};

// It is never destroyed, since threads may outlive the exit handlers.
struct Session {
  Settings settings = read_settings();
  std::mutex lock;
  std::deque<GuardedLog> threads;
  pthread_key_t own_log{};
};
Session* session = nullptr;

void write_session() {
  const std::scoped_lock session_lock(session->lock);
  std::vector<std::unique_lock<std::mutex>> locks;
  std::vector<const ThreadLog*> logs;
  try {
    for (GuardedLog& thread : session->threads) {
      locks.emplace_back(thread.lock);
      logs.push_back(&thread.log);
    }
    write_output(session->settings, logs);
  } catch (const std::bad_alloc&) {
    print_warning("no memory to write PAPI's output");
  }
}

void stop_at_thread_end(void* own) {
  auto& thread = *static_cast<GuardedLog*>(own);
  const std::scoped_lock lock(thread.lock);
  thread.log.stop();
}

// A forked child starts from nothing, and is no rank.
void restart_in_child() {
  Settings settings = session->settings;
  settings.rank.reset();
  session = new Session{.settings = std::move(settings), .own_log = session->own_log};
  pthread_setspecific(session->own_log, nullptr);
}

GuardedLog& own_log() {
  static std::once_flag once;
  std::call_once(once, [] {
    session = new Session;
    pthread_key_create(&session->own_log, stop_at_thread_end);
    pthread_atfork(nullptr, nullptr, restart_in_child);
    std::atexit(write_session);
  });
  if (void* known = pthread_getspecific(session->own_log)) return *static_cast<GuardedLog*>(known);
  const std::scoped_lock lock(session->lock);
  GuardedLog& made = session->threads.emplace_back(session->settings);
  pthread_setspecific(session->own_log, &made);
  return made;
}

template <typename... Name>
int on_own_log(int (ThreadLog::*call)(Name...), Name... name) {
  if ((!name || ...)) return PAPI_EINVAL;
  try {
    GuardedLog& own = own_log();
    if (session->settings.is_disabled) return PAPI_OK;
    const std::scoped_lock lock(own.lock);
    return (own.log.*call)(name...);
  } catch (const std::bad_alloc&) {
    return PAPI_ENOMEM;
  }
}

}  // namespace
}  // namespace tally::papi

using tally::papi::on_own_log;
using tally::papi::ThreadLog;

extern "C" {

int PAPI_hl_region_begin(const char* region) {
  const int status = on_own_log(&ThreadLog::begin, region);
  tally_region_begin(region);
  return status;
}

int PAPI_hl_read(const char* region) { return on_own_log(&ThreadLog::read, region); }

int PAPI_hl_region_end(const char* region) {
  tally_region_end(region);
  return on_own_log(&ThreadLog::end, region);
}

int PAPI_hl_stop() { return on_own_log(&ThreadLog::stop); }
}
