#include "collect/sample/locks/lock_variables.h"

#include <pthread.h>

#include <algorithm>

#include "base/error.h"
#include "collect/sample/locks/lock_members.h"
#include "processor/processor.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"

namespace tally {
namespace {

// What a damaged file fails to say only leaves a lock with less of a name.
template <typename Read>
std::invoke_result_t<Read> unless_damaged(Read read) {
  try {
    return read();
  } catch (const Error&) {
    return {};
  }
}

// Where the slot is, counted from the start of a variable that is stored like this.
std::optional<uint64_t> offset_in_variable(const FrameSlot& slot, const dwarf::Storage& storage) {
  using Kind = dwarf::Storage::Kind;
  if (storage.kind == Kind::from_frame) return slot.from_end - storage.offset;
  if (storage.kind != Kind::from_register) return std::nullopt;
  if (storage.reg == unwind::stack_pointer) return slot.from_bottom - storage.offset;
  // With a link register, the frame pointer is at no fixed distance from the frame's end.
  if (storage.reg != unwind::frame_pointer || processor::has_link_register) return std::nullopt;
  return slot.from_end + processor::frame_by_frame_pointer.size - storage.offset;
}

// Threads sleep on one of the last words of glibc's condition, which shows it without its type.
bool is_whole_condition(LockKind kind, const LockMember& member) {
  return kind == LockKind::condition && member.size == sizeof(pthread_cond_t) &&
         member.rest >= sizeof(pthread_cond_t) - 16;
}

}  // namespace

LockVariables::Binary& LockVariables::binary(ModuleId id) {
  const auto [entry, is_new] = binaries_.try_emplace(id);
  Binary& found = entry->second;
  if (!is_new) return found;
  const Module& module = builder_.profile().modules[id];
  const auto held = held_files_.find(id);
  unless_damaged([&] {
    found.files =
        find_module_files(module, {}, held != held_files_.end() ? &held->second : nullptr);
    if (!found.files) return false;
    found.variables = found.files->fullest().symbols(SHT_SYMTAB);
    if (found.variables.empty()) found.variables = found.files->binary.symbols(SHT_DYNSYM);
    // A system library's debug file takes longer to read than a short run.
    if (!has_dwarf(found.files->fullest()) || is_system_library(*found.files)) return false;
    found.locals.emplace(found.types.emplace(found.files->fullest(), module.path));
    return true;
  });
  std::erase_if(found.variables, [](const ElfSymbol& symbol) {
    return symbol.type != STT_OBJECT || symbol.section == SHN_UNDEF;
  });
  return found;
}

void LockVariables::declare(Lock& lock, const dwarf::Types::Variable& variable) {
  if (variable.path.empty() || variable.line == 0) return;
  lock.file = builder_.file(variable.path);
  lock.line = variable.line;
}

bool LockVariables::name_global(Lock& lock) {
  Binary& file = binary(lock.module);
  const auto symbol = std::ranges::find_if(
      file.variables, [&](const ElfSymbol& one) { return lock.address - one.address < one.size; });
  const bool has_symbol = symbol != file.variables.end();
  const auto variable = unless_damaged(
      [&] { return file.types ? file.types->variable_around(lock.address) : std::nullopt; });
  if (!has_symbol && !variable) return false;
  LockMember member;
  if (variable) {
    // Only a mangled symbol has more to say: the variable's scope.
    const bool is_mangled = has_symbol && symbol->address == variable->address &&
                            demangle(symbol->name) != symbol->name;
    member = lock_member_at(*variable->type, lock.address - variable->address);
    lock.name = (is_mangled ? short_name(symbol->name) : variable->name) + member.path;
    declare(lock, *variable);
  } else {
    member = {.size = symbol->size, .rest = lock.address - symbol->address};
    lock.name = short_name(symbol->name);
  }
  if (member.is_lock || is_whole_condition(lock.kind, member)) {
    lock.address -= member.rest;
  } else if (member.rest != 0) {
    lock.name += fmt::format("+{}", member.rest);
  }
  return true;
}

std::optional<Lock> LockVariables::local_at(LockKind kind, const FrameSlot& slot) {
  const Location location = builder_.profile().locations[slot.location];
  if (!location.module) return std::nullopt;
  Binary& file = binary(location.module);
  if (!file.types || !file.locals) return std::nullopt;
  std::string function = builder_.profile().functions[location.function].name;
  const std::vector<dwarf::Locals::Scope>& scopes = file.locals->scopes_around(location.address);
  for (const dwarf::Locals::Scope& scope : scopes) {
    if (!scope.contains(location.address)) continue;
    if (scope.is_function && &scope != scopes.data()) function = file.types->name_of(scope.place);
    for (const dwarf::EntryPlace place : scope.variables) {
      const auto offset =
          offset_in_variable(slot, file.locals->storage_of(place, location.address));
      if (!offset) continue;
      const dwarf::Types::Variable variable = file.types->variable_at(place);
      if (*offset >= variable.type->size || variable.name.empty()) continue;
      const LockMember member = lock_member_at(*variable.type, *offset);
      if (!member.is_lock && !is_whole_condition(kind, member)) continue;
      Lock lock{kind, fmt::format("{}::{}{}", function, variable.name, member.path)};
      declare(lock, variable);
      return lock;
    }
  }
  return std::nullopt;
}

bool LockVariables::name_local(Lock& lock, const std::set<FrameSlot>& frames) {
  std::optional<Lock> agreed;
  for (const FrameSlot& slot : frames) {
    const std::optional<Lock> named = unless_damaged([&] { return local_at(lock.kind, slot); });
    if (!named || (agreed && named != agreed)) return false;
    agreed = named;
  }
  lock = agreed.value_or(lock);
  return agreed.has_value();
}

}  // namespace tally
