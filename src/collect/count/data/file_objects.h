#pragma once

// What a file's symbols say about data: its variables, and the roles of its functions.

#include <span>
#include <vector>

#include "recording/data_layout.h"
#include "symbols/elf_file.h"

namespace tally {

// Sorted and disjoint, and then the thread-local ones, with their addresses from the thread
// pointer as if the file were the program.
std::vector<ElfSymbol> variable_symbols(const ElfFile& file, const ElfFile* debug_file);

// Marks the allocators, and the functions that only pass a request for memory on.
void mark_roles(const ElfFile& file, std::span<const ElfSymbol> symbols,
                std::span<recording::CodePart> parts, recording::FileTable& table);

bool is_library_of_system(std::string_view path);
bool is_wrapper_symbol(std::string_view symbol);
AddressRange image_of(const ElfFile& file);

}  // namespace tally
