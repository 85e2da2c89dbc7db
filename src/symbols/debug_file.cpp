#include "symbols/debug_file.h"

#include <libdeflate.h>
#include <lzma.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "base/error.h"
#include "base/reader.h"
#include "base/text.h"
#include "symbols/debuginfod.h"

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
  Reader link(".gnu_debuglink", binary.contents(*section));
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

// MiniDebugInfo: an ELF file with the symbols that are not exported, compressed by xz.
std::optional<ElfFile> unpack_debug_data(const ElfFile& binary) {
  constexpr size_t most_bytes = size_t{1} << 30;
  constexpr size_t largest_expansion = 256;
  const ElfSection* section = binary.find_section(".gnu_debugdata");
  if (section == nullptr || has_symbol_table(binary)) return std::nullopt;
  const std::string_view packed = binary.contents(*section);
  lzma_stream stream{};
  const std::unique_ptr<lzma_stream, decltype(&lzma_end)> ending(&stream, lzma_end);
  lzma_ret result = lzma_stream_decoder(&stream, most_bytes, 0);
  stream.next_in = reinterpret_cast<const uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  std::string bytes;
  while (result == LZMA_OK &&
         bytes.size() < std::min(most_bytes, packed.size() * largest_expansion)) {
    bytes.resize(bytes.size() + packed.size() * 4);
    stream.next_out = reinterpret_cast<uint8_t*>(bytes.data()) + stream.total_out;
    stream.avail_out = bytes.size() - stream.total_out;
    result = lzma_code(&stream, LZMA_FINISH);
  }
  if (result != LZMA_STREAM_END) return std::nullopt;
  bytes.resize(stream.total_out);
  ElfFile file(binary, std::move(bytes));
  if (!file.build_id().empty() && file.build_id() != binary.build_id()) return std::nullopt;
  return file;
}

struct SupplementLink {
  std::string path;
  std::string build_id;
};

SupplementLink read_supplement_link(const ElfFile& file) {
  if (const ElfSection* section = file.find_section(".gnu_debugaltlink")) {
    Reader link(".gnu_debugaltlink", file.contents(*section));
    return {std::string(link.string()), to_hex(link.take(link.remaining()))};
  }
  if (const ElfSection* section = file.find_section(".debug_sup")) {
    Reader link = Reader(".debug_sup", file.contents(*section)).after(3);
    return {std::string(link.string()), to_hex(link.take(link.unsigned_leb()))};
  }
  return {};
}

}  // namespace

std::string real_path_of(const std::string& path) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(path, error);
  return error ? path : real.native();
}

std::string real_folder_of(const std::string& path) {
  return std::filesystem::path(real_path_of(path)).remove_filename();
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
  const std::optional<std::string> path = downloaded_debug_file(id);
  auto file = path ? ElfFile::try_open(*path) : std::nullopt;
  return file && file->build_id() == id ? file : std::nullopt;
}

void download_debug_files(const std::string& id, const std::string& name) {
  download_debug_file(id, name);
  const std::optional<ElfFile> file = find_by_build_id(id);
  if (!file) return;
  try {
    const std::string shared = read_supplement_link(*file).build_id;
    if (!find_by_build_id(shared)) download_debug_file(shared, name + " and its kin");
  } catch (const Error&) {
    return;  // reading its lines will say what is wrong with it
  }
}

bool has_code(const ElfFile& file) {
  return std::ranges::none_of(file.sections(), [](const ElfSection& section) {
    return (section.header.sh_flags & SHF_EXECINSTR) != 0 && section.header.sh_type == SHT_NOBITS;
  });
}

bool has_symbol_table(const ElfFile& file) {
  return file.find_section_of_type(SHT_SYMTAB) != nullptr;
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
    if (auto file = find_by_debug_link(binary)) return file;
    return unpack_debug_data(binary);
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
