#include "symbols/debug_file.h"

#include <libdeflate.h>

#include <cstdlib>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "symbols/cursor.h"

namespace tally {
namespace {

bool is_debug_file_of(const ElfFile& file, const ElfFile& binary, uint32_t checksum) {
  // The link may have the binary's own name.
  if (file.find_section(".gnu_debuglink") != nullptr && file.bytes() == binary.bytes())
    return false;
  if (!binary.build_id().empty()) return file.build_id() == binary.build_id();
  return libdeflate_crc32(0, file.bytes().data(), file.bytes().size()) == checksum;
}

std::optional<ElfFile> find_by_debug_link(const ElfFile& binary) {
  const ElfSection* section = binary.find_section(".gnu_debuglink");
  if (section == nullptr) return std::nullopt;
  Cursor link(".gnu_debuglink", binary.contents(*section));
  const std::string name(link.string());
  link.skip(3 - name.size() % 4);
  const auto checksum = link.read<uint32_t>();

  const std::string beside = real_folder_of(binary.path());
  std::vector<std::string> folders = {beside, beside + ".debug/"};
  for (const std::string& folder : debug_folders()) {
    folders.insert(folders.end(), {folder + beside, folder + "/"});
  }
  for (const std::string& folder : folders) {
    auto file = ElfFile::try_open(folder + name);
    if (file && is_debug_file_of(*file, binary, checksum)) return file;
  }
  return std::nullopt;
}

struct SupplementLink {
  std::string path;
  std::string build_id;
};

SupplementLink read_supplement_link(const ElfFile& file) {
  if (const ElfSection* section = file.find_section(".gnu_debugaltlink")) {
    Cursor link(".gnu_debugaltlink", file.contents(*section));
    return {std::string(link.string()), to_hex(link.take(link.remaining()))};
  }
  if (const ElfSection* section = file.find_section(".debug_sup")) {
    Cursor link(".debug_sup", file.contents(*section), 3);
    return {std::string(link.string()), to_hex(link.take(link.uleb()))};
  }
  return {};
}

}  // namespace

std::string real_folder_of(const std::string& path) {
  const std::unique_ptr<char, decltype(&std::free)> real(realpath(path.c_str(), nullptr),
                                                         std::free);
  const std::string resolved = real ? real.get() : path;
  return resolved.substr(0, resolved.rfind('/') + 1);
}

std::vector<std::string> debug_folders() {
  std::vector<std::string> folders;
  if (const char* list = std::getenv("TALLY_DEBUG_DIRS")) {
    for (const std::string_view folder : split(list, ':')) {
      if (!folder.empty()) folders.emplace_back(folder);
    }
  }
  folders.emplace_back("/usr/lib/debug");
  return folders;
}

std::optional<ElfFile> find_by_build_id(const std::string& id) {
  if (id.size() < 4) return std::nullopt;
  for (const std::string& folder : debug_folders()) {
    auto file = ElfFile::try_open(
        fmt::format("{}/.build-id/{}/{}.debug", folder, id.substr(0, 2), id.substr(2)));
    if (file && file->build_id() == id) return file;
  }
  return std::nullopt;
}

bool has_dwarf(const ElfFile& file) {
  const ElfSection* section = file.find_section(".debug_info");
  if (section == nullptr) section = file.find_section(".zdebug_info");
  return section != nullptr && section->header.sh_type != SHT_NOBITS;
}

std::optional<ElfFile> find_debug_file(const ElfFile& binary) {
  if (has_dwarf(binary)) return std::nullopt;
  if (auto file = find_by_build_id(binary.build_id())) return file;
  try {
    return find_by_debug_link(binary);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<ElfFile> find_supplementary_file(const ElfFile& file) {
  const SupplementLink link = read_supplement_link(file);
  if (link.path.empty()) return std::nullopt;
  auto named = ElfFile::try_open(
      link.path.starts_with('/') ? link.path : real_folder_of(file.path()) + link.path);
  if (named && (named->build_id() == link.build_id ||
                read_supplement_link(*named).build_id == link.build_id)) {
    return named;
  }
  if (auto found = find_by_build_id(link.build_id)) return found;
  fail("{} is missing or from another build", link.path);
}

}  // namespace tally
