#include "runtime/compiled/common/thread_slot.h"

#include <pthread.h>

namespace tally::compiled {
namespace {

// The values of the first keys lie in the thread's header.
constexpr pthread_key_t keys_in_header = 32;
constexpr intptr_t thread_header_size = 2048;

// The key is never deleted, because other threads may still hold values for it.
intptr_t slot_of_new_key() {
  pthread_key_t key = 0;
  if (pthread_key_create(&key, nullptr) != 0) return unclaimed_slot;
  if (key >= keys_in_header) {
    pthread_key_delete(key);
    return unclaimed_slot;
  }
  pthread_setspecific(key, &key);
  intptr_t slot = 0;
  const auto is_in_header = [&] { return -thread_header_size < slot && slot < thread_header_size; };
  while (is_in_header() && thread_word(slot) != reinterpret_cast<intptr_t>(&key)) {
    slot += processor::thread_header_step;
  }
  pthread_setspecific(key, nullptr);
  return is_in_header() ? slot : unclaimed_slot;
}

}  // namespace

intptr_t claim_thread_slot(SlotProbe probe) {
  const bool is_static = reinterpret_cast<intptr_t>(probe.descriptor) == probe.offset ||
                         probe.descriptor[1] == probe.offset;
  return is_static ? probe.offset : slot_of_new_key();
}

}  // namespace tally::compiled
