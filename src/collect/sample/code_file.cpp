#include "collect/sample/code_file.h"

#include "symbols/debuginfod.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "processor/frames.h"
#include "unwind/walk.h"

namespace tally {
namespace {

std::string path_of_descriptor(const Descriptor& file) {
  return fmt::format("/proc/self/fd/{}", file.get());
}

unwind::Section as_section(const std::string& bytes, uint64_t address) {
  return {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), address};
}

std::optional<ElfSection> plain_section(const ElfFile& file, std::string_view name) {
  const ElfSection* section = file.find_section(name);
  if (section == nullptr || section->header.sh_type == SHT_NOBITS ||
      (section->header.sh_flags & SHF_COMPRESSED) != 0) {
    return std::nullopt;
  }
  return *section;
}

// Each sample asks about the same few addresses.
template <typename Answer>
const Answer& remembered(std::unordered_map<uint64_t, Answer>& answers, uint64_t address,
                         auto work_out) {
  const auto [entry, is_new] = answers.try_emplace(address);
  if (is_new) entry->second = work_out();
  return entry->second;
}

}  // namespace

CodeFile::CodeFile(std::string path, ElfFile headers, Descriptor file)
    : path_(std::move(path)),
      build_id_(headers.build_id()),
      headers_(std::move(headers)),
      eh_frame_section_(plain_section(*headers_, ".eh_frame")),
      debug_frame_section_(plain_section(*headers_, ".debug_frame")),
      file_(std::move(file)) {}

std::optional<ElfFile> CodeFile::reopen() const {
  const auto file = file_ ? ElfFile::try_open(file_.get(), path_) : headers_;
  return file && file->build_id() == build_id_ ? file : std::nullopt;
}

uint64_t CodeFile::address_of_offset(uint64_t offset) const {
  return headers_ ? headers_->address_of_offset(offset).value_or(offset) : offset;
}

bool CodeFile::is_loaded(uint64_t address) const {
  return headers_ && std::ranges::any_of(headers_->segments(), [&](const Elf64_Phdr& segment) {
           return segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz;
         });
}

bool CodeFile::is_entry_point(uint64_t address) const {
  return headers_ && unwind::is_start_code(headers_->header().e_entry, address);
}

std::string CodeFile::bytes_at(uint64_t address, size_t size) const {
  if (!headers_) return {};
  for (const Elf64_Phdr& segment : headers_->segments()) {
    const uint64_t inside = address - segment.p_vaddr;
    if (segment.p_type != PT_LOAD || inside >= segment.p_filesz) continue;
    return bytes_in_file(segment.p_offset + inside, std::min(size, segment.p_filesz - inside));
  }
  return {};
}

std::string CodeFile::bytes_in_file(uint64_t offset, size_t size) const {
  if (!headers_ || offset >= headers_->bytes().size()) return {};
  const std::string_view mapped = headers_->bytes().substr(offset, size);
  if (!file_) return std::string(mapped);
  std::string bytes(mapped.size(), '\0');
  const ssize_t got = pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
  bytes.resize(static_cast<size_t>(std::max<ssize_t>(got, 0)));
  return bytes;
}

const unwind::FrameRule* CodeFile::rule_at(uint64_t address) {
  if (!headers_) return nullptr;
  const auto& rule = remembered(rules_, address, [&] { return find_rule(address); });
  return rule ? &*rule : nullptr;
}

std::optional<processor::FrameShape> CodeFile::inferred_frame(uint64_t address) {
  if (!headers_) return std::nullopt;
  return remembered(inferred_frames_, address, [&] {
    return processor::infer_frame(address, [this](uint64_t at) { return bytes_at(at, 512); });
  });
}

std::optional<uint64_t> CodeFile::code_before(uint64_t address) {
  if (!headers_) return std::nullopt;
  return remembered(code_before_, address, [&]() -> std::optional<uint64_t> {
    uint64_t code = 0;
    const std::string bytes = bytes_at(address - sizeof code, sizeof code);
    if (bytes.size() != sizeof code) return std::nullopt;
    std::memcpy(&code, bytes.data(), sizeof code);
    return code;
  });
}

std::optional<unwind::FrameRule> CodeFile::find_rule(uint64_t address) {
  if (!eh_frame_) eh_frame_ = read_eh_frame();
  auto rule = unwind::rule_for(eh_frame_->table, address);
  if (!rule && !debug_frame_) debug_frame_ = read_debug_frame();
  if (!rule) rule = unwind::rule_for(debug_frame_->table, address);
  if (rule && !rule->is_signal_frame) return rule;
  // A return address is looked up by the byte before it.
  const uint64_t code = code_before(address + 1 + sizeof code).value_or(0);
  return processor::starts_with_signal_return(code) ? unwind::rule_of_signal_return() : rule;
}

// Static programs have the section but no header, and some stripped ones only the header.
std::unique_ptr<CodeFile::Frames> CodeFile::read_eh_frame() const {
  auto frames = std::make_unique<Frames>();
  unwind::Section header;
  if (const Elf64_Phdr* segment = headers_ ? headers_->find_segment(PT_GNU_EH_FRAME) : nullptr) {
    frames->header = bytes_at(segment->p_vaddr, segment->p_filesz);
    header = as_section(frames->header, segment->p_vaddr);
  }
  const uint64_t address = eh_frame_section_
                               ? eh_frame_section_->header.sh_addr
                               : unwind::FrameTable::frames_address(header).value_or(0);
  if (address == 0) return frames;
  frames->bytes = bytes_at(address, eh_frame_section_ ? eh_frame_section_->header.sh_size : ~0UL);
  frames->table = unwind::FrameTable(as_section(frames->bytes, address));
  if (!frames->table.use_header(header)) frames->build_index();
  return frames;
}

std::unique_ptr<CodeFile::Frames> CodeFile::read_debug_frame() const {
  auto frames = std::make_unique<Frames>();
  if (!debug_frame_section_) return frames;
  const Elf64_Shdr& section = debug_frame_section_->header;
  frames->bytes = bytes_in_file(section.sh_offset, section.sh_size);
  frames->table =
      unwind::FrameTable(as_section(frames->bytes, 0), unwind::FrameTable::Kind::debug_frame);
  frames->build_index();
  return frames;
}

void CodeFile::Frames::build_index() {
  index.resize(table.index_capacity());
  table.build_index(index);
}

CodeFile& CodeFiles::open(pid_t process, const MappedCode& mapping) {
  if (mapping.path == "[vdso]") return named(mapping.path);
  if (!mapping.is_file()) return generated();
  // The later ones reach into containers, and files that have been deleted or replaced.
  for (const std::string& candidate :
       {mapping.path, fmt::format("/proc/{}/root{}", process, mapping.path),
        fmt::format("/proc/{}/map_files/{:x}-{:x}", process, mapping.start, mapping.end),
        fmt::format("/proc/{}/exe", process)}) {
    if (CodeFile* file = open_as(candidate, mapping)) return *file;
  }
  return unreadable(mapping);
}

CodeFile& CodeFiles::open(const PastRun& past, const MappedCode& mapping) {
  MappedCode wanted = mapping;
  const auto listed = past.build_ids.find(mapping.path);
  if (wanted.build_id.empty() && listed != past.build_ids.end()) wanted.build_id = listed->second;
  const std::string& id = wanted.build_id;
  if (mapping.path == "[vdso]") {
    CodeFile& own = named(mapping.path);
    if (id.empty() || id == own.build_id()) return own;
    CodeFile* kept = open_as(path_in_build_id_cache(id, "vdso"), wanted);
    return kept != nullptr ? *kept : unreadable(mapping);
  }
  if (!mapping.is_file()) return generated();
  const bool is_offered = !id.empty() || base_name(past.binary) == base_name(mapping.path);
  for (const std::string& candidate :
       {mapping.path, path_in_build_id_cache(id, "elf"), is_offered ? past.binary : ""}) {
    struct stat status {};
    if (stat(candidate.c_str(), &status) != 0) continue;
    // Inodes are used again, and mean nothing on another machine.
    if (id.empty() && candidate != past.binary && status.st_mtime > past.date) continue;
    wanted.inode = status.st_ino;
    if (CodeFile* file = open_as(candidate, wanted)) return *file;
  }
  const auto download = download_program(id, std::string(base_name(mapping.path)));
  CodeFile* file = download ? open_as(*download, wanted) : nullptr;
  return file != nullptr ? *file : unreadable(mapping);
}

CodeFile& CodeFiles::unreadable(const MappedCode& mapping) {
  if (mapping.path.starts_with("/memfd:")) return generated();
  // Without the file its offsets cannot become addresses, so no file may later give it names.
  return named(fmt::format("{}{}]", CodeFile::unreadable_prefix, base_name(mapping.path)));
}

CodeFile* CodeFiles::open_as(const std::string& candidate, const MappedCode& mapping) {
  struct stat status {};
  if (stat(candidate.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
  if (mapping.build_id.empty() && status.st_ino != mapping.inode) return nullptr;
  auto& known = opened_[{mapping.path, status.st_dev, status.st_ino, status.st_mtim.tv_sec,
                         status.st_mtim.tv_nsec}];
  if (!known) {
    Descriptor file(::open(candidate.c_str(), O_RDONLY | O_CLOEXEC));
    auto headers = file ? ElfFile::try_open(path_of_descriptor(file)) : std::nullopt;
    if (!headers) return nullptr;
    known = std::make_unique<CodeFile>(mapping.path, std::move(*headers), std::move(file));
  }
  return mapping.build_id.empty() || mapping.build_id == known->build_id() ? known.get() : nullptr;
}

CodeFile& CodeFiles::named(const std::string& name) {
  auto& known = named_[name];
  if (!known) {
    auto own = name == "[vdso]" ? ElfFile::try_open(name) : std::nullopt;
    known = own ? std::make_unique<CodeFile>(name, std::move(*own), Descriptor())
                : std::make_unique<CodeFile>(name);
  }
  return *known;
}

}  // namespace tally
