#pragma once

// What patching knows about particular functions and runtimes.

#include <optional>
#include <span>
#include <string_view>

#include "recording/meter/patches.h"
#include "symbols/elf_file.h"

namespace tally {

using ModuleSymbols = std::span<const ElfSymbol>;

// 0 if there is none.
uint64_t address_of_symbol(std::string_view name, ModuleSymbols symbols);

bool is_c_library(ModuleSymbols symbols);

// What the probe library must be told when this function is called, probed or not.
std::optional<meter::Hook> hook_for(std::string_view name, ModuleSymbols symbols);

// Whether it must see its true caller even when a probed function reaches it by a tail call.
bool depends_on_its_caller(std::string_view name);

// These give a reason not to patch, or null.
const char* obstacle_by_name(std::string_view name);
const char* obstacle_in_module(const ElfFile& file, ModuleSymbols symbols);

}  // namespace tally
