#include "runtime/probes/environment.h"

#include "freestanding/text.h"
#include "runtime/meter/attachment.h"

namespace tally::meter {
namespace {

bool holds_text(const char* text, const char* part) {
  for (; *text != '\0'; ++text) {
    if (after_prefix(text, part) != nullptr) return true;
  }
  return false;
}

constexpr std::string_view preload_prefix = "LD_PRELOAD=";

// Null if the memory is full.
char* joined(std::initializer_list<std::string_view> pieces) {
  size_t size = 1;
  for (const std::string_view piece : pieces) size += piece.size();
  char* const text = claim<char>(size);
  if (text == nullptr) return nullptr;
  char* end = text;
  for (const std::string_view piece : pieces) end = std::copy(piece.begin(), piece.end(), end);
  return text;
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
  auto** const copy = claim<char*>((count + 2) * sizeof(char*));
  char* const preload = joined({preload_prefix, others, *others != '\0' ? ":" : "", library});
  if (copy == nullptr || preload == nullptr) return environment;
  size_t kept = 0;
  for (size_t index = 0; index < count; ++index) {
    if (after_prefix(environment[index], preload_prefix) == nullptr)
      copy[kept++] = environment[index];
  }
  copy[kept] = preload;
  return copy;
}

}  // namespace tally::meter
