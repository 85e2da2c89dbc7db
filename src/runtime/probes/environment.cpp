#include "runtime/probes/environment.h"

#include "runtime/meter/attachment.h"

namespace tally::meter {
namespace {

// What follows the prefix, or null if the text does not start with it.
const char* after_prefix(const char* text, const char* prefix) {
  while (*prefix != '\0') {
    if (*text++ != *prefix++) return nullptr;
  }
  return text;
}

bool holds_text(const char* text, const char* part) {
  for (; *text != '\0'; ++text) {
    if (after_prefix(text, part) != nullptr) return true;
  }
  return false;
}

// Appends to what is at `out`, or with a null `out` only measures. Returns the new size.
size_t append_text(char* out, size_t size, const char* text) {
  for (; *text != '\0'; ++text, ++size) {
    if (out != nullptr) out[size] = *text;
  }
  return size;
}

constexpr const char* preload_prefix = "LD_PRELOAD=";

size_t write_preload(char* out, const char* others, const char* library) {
  size_t size = append_text(out, append_text(out, 0, preload_prefix), others);
  if (*others != '\0') size = append_text(out, size, ":");
  return append_text(out, size, library);
}

}  // namespace

// The copy is in the shared memory, where a child of vfork disturbs nothing of its parent's.
char** with_probe_library(char** environment) {
  const Memory memory = attachment.memory;
  if (memory.header().is_closed != 0) return environment;
  const char* const library = memory.at(memory.header().probe_library);
  const char* others = "";
  size_t count = 0;
  for (; environment != nullptr && environment[count] != nullptr; ++count) {
    if (const char* list = after_prefix(environment[count], preload_prefix)) others = list;
  }
  if (holds_text(others, library)) return environment;
  auto** const copy = memory.claim<char*>((count + 2) * sizeof(char*));
  char* const preload = memory.claim<char>(write_preload(nullptr, others, library) + 1);
  if (copy == nullptr || preload == nullptr) return environment;
  write_preload(preload, others, library);
  size_t kept = 0;
  for (size_t index = 0; index < count; ++index) {
    if (after_prefix(environment[index], preload_prefix) == nullptr)
      copy[kept++] = environment[index];
  }
  copy[kept] = preload;
  return copy;
}

}  // namespace tally::meter
