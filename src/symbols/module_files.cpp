#include "symbols/module_files.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "symbols/debug_file.h"

namespace tally {
namespace {

bool is_file(const Module& module) {
  return !module.path.empty() && (!module.path.starts_with('[') || module.path == "[vdso]");
}

std::string_view text_of(const ElfFile& file) {
  const ElfSection* text = file.find_section(".text");
  if (text == nullptr || text->header.sh_type == SHT_NOBITS) return {};
  return file.bytes_at(text->header.sh_addr).substr(0, text->header.sh_size);
}

}  // namespace

bool can_stand_for(const ElfFile& file, const Module& module) {
  if (!module.build_id.empty()) return file.build_id() == module.build_id;
  if (!module.code.empty()) {
    return std::ranges::all_of(module.code, [&](const CodeRange& range) {
      return file.bytes_at(range.address).starts_with(range.bytes);
    });
  }
  if (base_name(file.path()) == base_name(module.path)) return true;
  const std::optional<ElfFile> at_path = ElfFile::try_open(module.path);
  return at_path && !text_of(file).empty() && text_of(*at_path) == text_of(file);
}

std::optional<ModuleFiles> find_module_files(const Module& module, std::span<const ElfFile> offered,
                                             const ElfFile* held) {
  if (!is_file(module)) return std::nullopt;
  std::vector<ElfFile> files;
  for (const ElfFile& file : offered) {
    if (can_stand_for(file, module)) files.push_back(file);
  }
  // Without a build id, only the held file is sure to be the one that ran.
  if (held == nullptr || !module.build_id.empty()) {
    const std::optional<ElfFile> at_path = ElfFile::try_open(module.path);
    if (at_path && can_stand_for(*at_path, module)) files.push_back(*at_path);
  }
  if (held != nullptr && held->build_id() == module.build_id) files.push_back(*held);
  if (files.empty()) {
    const std::optional<ElfFile> debug_file = find_by_build_id(module.build_id);
    return debug_file ? std::optional(ModuleFiles{*debug_file}) : std::nullopt;
  }

  const auto with_code = std::ranges::find_if(files, has_code);
  ModuleFiles chosen{with_code != files.end() ? *with_code : files.front()};
  if (has_dwarf(chosen.binary)) return chosen;
  const auto with_dwarf = std::ranges::find_if(files, has_dwarf);
  chosen.debug_file = with_dwarf != files.end() ? *with_dwarf : find_debug_file(chosen.binary);
  const auto with_symbols = std::ranges::find_if(files, has_symbol_table);
  if (with_symbols != files.end() && !has_dwarf(chosen.fullest()) &&
      !has_symbol_table(chosen.binary)) {
    chosen.debug_file = *with_symbols;
  }
  return chosen;
}

std::string explain_missing_files(const Module& module) {
  if (!is_file(module)) return {};
  try {
    const ElfFile file(module.path);
    const std::string difference =
        module.build_id.empty()
            ? "its code differs"
            : fmt::format("build id {}, not {}", file.build_id().empty() ? "none" : file.build_id(),
                          module.build_id);
    return fmt::format("{}: not the build that was profiled ({})", module.path, difference);
  } catch (const Error& error) {
    return error.what();
  }
}

bool is_system_library(const ModuleFiles& files) {
  return files.debug_file && files.debug_file->path().starts_with(debug_folders().back()) &&
         files.binary.path().find(".so") != std::string::npos;
}

}  // namespace tally
