#include "collect/count/shared_session.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "base/error.h"
#include "base/installation.h"
#include "base/process.h"
#include "collect/count/count_options.h"
#include "processor/extensions.h"

namespace tally {

using recording::extent_size;
using recording::Request;

namespace {

constexpr const char* session_name = "tally-session";

void make_robust(pthread_mutex_t& mutex) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex, &attributes);
}

// Under a limit on file sizes it holds only the Session.
Descriptor create_session_file() {
  Descriptor file = create_sparse_memory(session_name, recording::session_file_size);
  if (size_of_memory(file) < sizeof(recording::Session))
    fail("the hard limit on file sizes is too low to save a profile (see ulimit -H -f)");
  return file;
}

// The engine maps the copy of Zydis that tally has loaded, and needs no symbols of it.
void describe_decoder(recording::Session& session) {
  using recording::DecoderLibrary;
  Dl_info found{};
  link_map* library = nullptr;
  for (size_t index = 0; index < DecoderLibrary::function_count; ++index) {
    void* const function = dlsym(RTLD_NEXT, DecoderLibrary::names[index]);
    if (dladdr1(function, &found, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP) == 0)
      fail("cannot find {} in the Zydis library", DecoderLibrary::names[index]);
    session.settings.decoder_functions[index] =
        reinterpret_cast<uintptr_t>(function) - library->l_addr;
  }
  copy_into(session.decoder_path, std::filesystem::absolute(found.dli_fname).string());
  session.settings.has_xsave = processor::has_avx();  // without it, FXSAVE has everything
}

}  // namespace

SharedSession::SharedSession(Descriptor file)
    : file_(std::move(file)), header_(map<recording::Session>(0)) {}

SharedSession::SharedSession(const recording::EngineSettings& settings)
    : SharedSession(create_session_file()) {
  recording::Session& session = *header_;
  session.magic = recording::Session::current_magic;
  if (getrandom(&session.nonce, sizeof session.nonce, 0) < 0) session.nonce = getpid();
  session.settings = settings;
  copy_into(session.own_path, fmt::format("/proc/{}/fd/{}", getpid(), file()));
  copy_into(session.engine_path, installed_path("libexec/tally/tally-engine"));
  describe_decoder(session);
  fit_into_address_limits();
  if (size_of_memory(file_) != recording::session_file_size)
    session.problems |= recording::file_limit_too_low;
  session.extent_count = 1;
  make_robust(session.snapshot_turn);
  make_robust(session.listener);
  pthread_mutex_lock(&session.listener);
  is_owner_ = true;
}

void SharedSession::fit_into_address_limits() const {
  const auto take_over = [](int resource) {
    return limit_on(resource) != RLIM_INFINITY ? raise_limit(resource) : rlimit{};
  };
  header_->inherited_limits = {take_over(RLIMIT_AS), take_over(RLIMIT_DATA)};
  constexpr uint64_t ample = uint64_t{256} << 30;
  constexpr uint64_t small = uint64_t{1} << 30;
  constexpr uint64_t smallest = 128 << 20;
  const uint64_t limit = std::min(limit_on(RLIMIT_AS), limit_on(RLIMIT_DATA));
  if (limit >= ample) return;
  if (limit < smallest) header_->problems |= recording::address_limit_too_low;
  recording::EngineSettings& settings = header_->settings;
  settings.halvings = limit <= small ? 5 : std::min<int>(std::bit_width(ample / limit), 4);
  settings.code_cache_size = std::min<uint64_t>(settings.code_cache_size, limit / 32);
  if (settings.most_contexts != 0)
    settings.most_contexts = fit_context_count(settings.most_contexts, settings);
}

bool SharedSession::can_count() const {
  return (header_->problems & (recording::file_limit_too_low | recording::address_limit_too_low)) ==
         0;
}

void SharedSession::run_natively(char* const* arguments) const {
  const auto& [space, data] = header_->inherited_limits;
  if (space.rlim_max != 0) setrlimit(RLIMIT_AS, &space);
  if (data.rlim_max != 0) setrlimit(RLIMIT_DATA, &data);
  execv(header_->launch.text, arguments);
  header_->launch_obstacle = recording::Obstacle::system_error;
  header_->launch_error = errno;
  _exit(LaunchError::cannot_run);
}

SharedSession::~SharedSession() {
  if (is_owner_ && header_) pthread_mutex_unlock(&header_->listener);
}

SharedSession SharedSession::of_process(pid_t process) {
  if (process <= 0 || (kill(process, 0) != 0 && errno == ESRCH))
    fail("process {}: no such process", process);
  if (Descriptor file = open_memory_of_ancestor(process, session_name)) {
    SharedSession session(std::move(file));
    if (session->magic == recording::Session::current_magic) return session;
  }
  fail("process {}: not running under a 'tally count', 'tally sim' or 'tally heap' of yours",
       process);
}

Mapped<void> SharedSession::map_bytes(uint32_t extent, size_t size) const {
  return map_memory(file_, extent * extent_size, size);
}

recording::ExtentKind SharedSession::kind_of(uint32_t extent) const {
  recording::ExtentKind kind{};
  const bool is_read =
      pread(file(), &kind, sizeof kind, static_cast<off_t>(extent * extent_size)) == sizeof kind;
  return is_read ? kind : recording::ExtentKind::unfinished;
}

void SharedSession::free_extent(uint32_t extent) const {
  free_memory(file_, extent * extent_size, extent_size);
}

void SharedSession::ring_doorbell() const {
  ++header_->doorbell;
  futex_wake(&header_->doorbell);
}

void SharedSession::wait_for_doorbell(uint32_t seen, int milliseconds) const {
  futex_wait(&header_->doorbell, seen, milliseconds);
}

void answer(recording::Mailbox& mailbox) {
  mailbox.request = Request::none;
  futex_wake(&mailbox.request);
}

std::string text_of(const recording::Mailbox& mailbox) {
  return {mailbox.text, strnlen(mailbox.text, sizeof mailbox.text)};
}

void set_text(recording::Mailbox& mailbox, std::string_view text) { copy_into(mailbox.text, text); }

void request_snapshot(pid_t process, const std::string& path) {
  const SharedSession session = SharedSession::of_process(process);
  recording::Mailbox& mailbox = session->snapshot;
  const auto wait_for_answer = [&] {
    while (mailbox.request != Request::none && session->is_listening()) {
      futex_wait(&mailbox.request, static_cast<uint32_t>(Request::snapshot), 100);
    }
    return mailbox.request == Request::none;
  };
  if (pthread_mutex_lock(&session->snapshot_turn) == EOWNERDEAD) {
    pthread_mutex_consistent(&session->snapshot_turn);
    wait_for_answer();
  }
  set_text(mailbox, path);
  mailbox.request = Request::snapshot;
  session.ring_doorbell();
  const bool is_answered = wait_for_answer();
  const std::string error = text_of(mailbox);
  pthread_mutex_unlock(&session->snapshot_turn);
  if (!is_answered) fail("process {}: it ended before the snapshot was taken", process);
  if (!error.empty()) throw Error(error);
}

}  // namespace tally
