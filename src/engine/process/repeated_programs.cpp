#include "engine/process/repeated_programs.h"

#include <linux/personality.h>

#include "engine/calls/call_graph.h"
#include "engine/calls/inlined_calls.h"
#include "engine/code/decode_cache.h"
#include "engine/translate/awaited_code.h"
#include "engine/translate/code_cache.h"
#include "engine/translate/counters.h"
#include "engine/translate/flags.h"
#include "engine/translate/trace_log.h"

namespace tally::engine {

using namespace recording;

namespace {

// Saved translations stay until the session ends, since a process may have them mapped.
constexpr uint64_t most_saved_bytes = extent_size;
constexpr uint32_t most_saves_of_program = 4;

struct SavedHeader {
  std::atomic<ExtentKind> kind;
  uint32_t generation;
  const uint8_t* engine;
  const uint8_t* code_cache;
  uint32_t log;
  uint64_t log_size;
  uint64_t size_of_all_logs;
};

RepeatedProgram* repeated_program;
uint32_t first_log;
// Of what this process started with.
uint32_t saved_extent;
uint8_t* saved_start;
uint32_t saved_generation;
uint64_t size_of_saved_logs;

void keep_translations(Archive& archive) {
  keep_awaited_code(archive);
  keep_call_graph(archive);
  keep_code_cache(archive);
  keep_counters(archive);
  keep_decode_cache(archive);
  keep_fault_notes(archive);
  keep_free_slots(archive);
  keep_inlined_calls(archive);
  keep_record_numbers(archive);
}

// Returns its place plus one if it was there already, or else 0.
uint32_t enter_program(const struct stat& status) {
  constexpr size_t most_probes = 16;
  const uint64_t hash = hash_of(
      {hash_of({status.st_dev, status.st_ino}), static_cast<uint64_t>(status.st_mtim.tv_nsec)});
  const uint64_t key = hash | 1;
  for (size_t probe = 0; probe < most_probes; ++probe) {
    const size_t place = ((hash >> 32) + probe) % std::size(session().programs);
    uint64_t found = 0;
    if (session().programs[place].key.compare_exchange_strong(found, key)) return 0;
    if (found == key) return place + 1;
  }
  return 0;
}

int64_t personality() { return system_call(SYS_personality, UINT32_MAX); }

bool is_worth_saving() {
  return saved_generation < most_saves_of_program && repeated_program->saves == saved_generation &&
         current_log().header->size > size_of_saved_logs / 4 && has_ample_room_to_count() &&
         !counts_all_branches;
}

void write_translations() {
  Archive measure(Archive::Job::measure, nullptr, sizeof(SavedHeader));
  keep_translations(measure);
  if ((session().saved_bytes += measure.size()) > most_saved_bytes) {
    session().saved_bytes -= measure.size();
    return;
  }
  const uint32_t extent = claim_extent();
  uint8_t* const start = map_extent(extent, measure.size());
  if (start == nullptr) return;
  Archive archive(Archive::Job::save, start, sizeof(SavedHeader));
  keep_translations(archive);
  LogHeader& log = *current_log().header;
  log.is_saved = true;
  new (start) SavedHeader{ExtentKind::translations,
                          saved_generation + 1,
                          engine_start,
                          store.base,
                          current_log().extent,
                          log.size,
                          size_of_saved_logs + log.size};
  unmap_extent(start, measure.size());
  repeated_program->extent = extent;
}

}  // namespace

Repetition prepare_repetition(int file) {
  struct stat status {};
  if (!settings.reuses_translations || settings.charges_data || addresses_are_scarce ||
      system_call(SYS_fstat, file, &status) != 0) {
    return {};
  }
  const uint32_t program = enter_program(status);
  if (program == 0) return {};
  const int64_t before = personality();
  if (is_error(before) || is_error(system_call(SYS_personality, before | ADDR_NO_RANDOMIZE)))
    return {};
  return {program, (before & ADDR_NO_RANDOMIZE) == 0};
}

void restore_randomisation(Repetition repetition) {
  if (repetition.was_randomised != 0)
    system_call(SYS_personality, personality() & ~int64_t{ADDR_NO_RANDOMIZE});
}

Log create_first_log(Repetition repetition) {
  if (repetition.program != 0) {
    repeated_program = &session().programs[repetition.program - 1];
    saved_extent = repeated_program->extent;
  }
  if (saved_extent != 0) saved_start = map_extent(saved_extent, extent_size);
  const auto* saved = reinterpret_cast<const SavedHeader*>(saved_start);
  if (saved != nullptr) saved_generation = saved->generation;
  // Another limit on the stack's size moves everything.
  if (saved != nullptr && (saved->engine != engine_start || saved->code_cache != store.base))
    unmap_extent(std::exchange(saved_start, nullptr), extent_size);
  if (saved_start != nullptr) size_of_saved_logs = saved->size_of_all_logs;
  const Log log = saved_start != nullptr ? create_log({saved->log, saved->log_size, true})
                                         : create_log({.starts_program = true});
  first_log = log.extent;
  return log;
}

void start_translations() {
  if (saved_start == nullptr) store.renew_pages();
  emit_routines();
  if (saved_start == nullptr) return;
  // Huge pages for the routines would have been cleared only to be replaced.
  store.renew_pages();
  const OpenFile file(session().own_path);
  Archive archive(Archive::Job::restore, saved_start, sizeof(SavedHeader), file.get(),
                  saved_extent * extent_size);
  keep_translations(archive);
  unmap_extent(std::exchange(saved_start, nullptr), extent_size);
}

void save_translations(const Thread& thread) {
  if (repeated_program == nullptr || thread.is_freed_by_parent) return;
  const EngineLock lock;
  const bool is_forked = current_log().extent != first_log;
  if (is_forked || !is_worth_saving() || !session().is_listening()) return;
  // Of the processes that started alike, the first to end saves.
  if (uint32_t saves = saved_generation;
      !repeated_program->saves.compare_exchange_strong(saves, saves + 1) || !await_file_code()) {
    return;
  }
  write_translations();
  check_awaited_code();
}

}  // namespace tally::engine
