#include "profile/file/container.h"

#include <zstd.h>

#include <bit>
#include <memory>
#include <new>

#include "base/reader.h"
#include "profile/tally_file.h"

namespace tally {
namespace {

using namespace std::string_view_literals;
static_assert(std::endian::native == std::endian::little);

// Each is a skippable frame's magic number and length, and then a tag.
constexpr auto header_start = "\x5a\x2a\x4d\x18\x0c\0\0\0tally\r\n\x1a"sv;
constexpr auto trailer_start = "\x5b\x2a\x4d\x18\x10\0\0\0tallyend"sv;
constexpr size_t header_size = header_start.size() + sizeof(uint32_t);    // the major version
constexpr size_t trailer_size = trailer_start.size() + sizeof(uint64_t);  // the size of the file

constexpr int compression_level = -1;
constexpr size_t most_sections_in_flight = 4;
constexpr uint64_t base_allowance = uint64_t{1} << 30;
constexpr uint64_t allowance_per_byte = 1024;

template <typename T>
void append_raw(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// A small section is not worth a thread, and where none can be started a large one does without.
std::launch launch_for(size_t bytes) {
  constexpr size_t small = size_t{256} << 10;
  return bytes < small ? std::launch::deferred : std::launch::async | std::launch::deferred;
}

std::string compressed_section(const std::string& contents) {
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                   ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, compression_level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(contents.size()), '\0');
  const size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), contents.data(), contents.size());
  if (ZSTD_isError(size) != 0) fail("cannot compress the profile: {}", ZSTD_getErrorName(size));
  frame.resize(size);
  return frame;
}

void check_header(std::string_view name, std::string_view bytes) {
  if (!is_tally_file(bytes)) fail("{}: not a tally profile", name);
  if (bytes.size() < header_size) fail("{}: truncated profile: it ends in its header", name);
  const auto version = Reader(name, bytes.substr(header_start.size())).read<uint32_t>("version");
  if (version == 0) fail("{}: corrupt profile: its format version is 0", name);
  if (version > file::major_version) {
    fail("{}: the profile has format version {}, and this tally reads up to {}: use a newer tally",
         name, version, file::major_version);
  }
}

void check_trailer(std::string_view name, std::string_view bytes) {
  if (bytes.size() < header_size + trailer_size ||
      !bytes.substr(bytes.size() - trailer_size).starts_with(trailer_start)) {
    fail("{}: truncated or corrupt profile: its {} bytes do not end in the end mark", name,
         bytes.size());
  }
  const auto size = Reader(name, bytes.substr(bytes.size() - 8)).read<uint64_t>("size");
  if (size != bytes.size()) {
    fail("{}: corrupt profile: it has {} bytes, but was written with {}", name, bytes.size(), size);
  }
}

}  // namespace

bool is_tally_file(std::string_view bytes) {
  constexpr size_t magic_size = 4;
  return bytes.size() >= magic_size &&
         header_start.starts_with(bytes.substr(0, header_start.size()));
}

namespace file {

SectionWriter::SectionWriter() : file_(header_start) { append_raw(file_, major_version); }

void SectionWriter::add(std::string contents) {
  if (compressing_.size() == most_sections_in_flight) append_oldest();
  const std::launch launch = launch_for(contents.size());
  compressing_.push_back(std::async(launch, compressed_section, std::move(contents)));
}

void SectionWriter::append_oldest() {
  file_ += compressing_.front().get();
  compressing_.pop_front();
}

std::string SectionWriter::finish() {
  while (!compressing_.empty()) append_oldest();
  const uint64_t size = file_.size() + trailer_size;
  file_ += trailer_start;
  append_raw(file_, size);
  return std::move(file_);
}

SectionReader::SectionReader(std::string_view name, std::string_view bytes)
    : name_(name), allowance_(base_allowance + allowance_per_byte * bytes.size()) {
  check_header(name, bytes);
  check_trailer(name, bytes);
  sections_ = bytes.substr(header_size, bytes.size() - header_size - trailer_size);
}

std::optional<std::string> SectionReader::next() {
  while (!sections_.empty() && decompressing_.size() < most_sections_in_flight) {
    start_decompressing();
  }
  if (decompressing_.empty()) return std::nullopt;
  std::string contents = decompressing_.front().get();
  decompressing_.pop_front();
  return contents;
}

void SectionReader::start_decompressing() {
  const size_t stored = ZSTD_findFrameCompressedSize(sections_.data(), sections_.size());
  const uint64_t size = ZSTD_getFrameContentSize(sections_.data(), sections_.size());
  if (ZSTD_isError(stored) != 0 || size >= ZSTD_CONTENTSIZE_ERROR) {
    corrupt("a section's header is damaged");
  }
  charge(size, 1);
  decompressing_.push_back(
      std::async(launch_for(size), [this, size, frame = sections_.substr(0, stored)] {
        std::string contents(size, '\0');
        const size_t result = ZSTD_decompress(contents.data(), size, frame.data(), frame.size());
        if (ZSTD_isError(result) != 0) {
          corrupt(fmt::format("a section is damaged ({})", ZSTD_getErrorName(result)));
        }
        return contents;
      }));
  sections_.remove_prefix(stored);
}

void SectionReader::charge(uint64_t items, uint64_t bytes_each) {
  if (items > allowance_ / bytes_each) {
    corrupt("it would expand beyond the limit of 1 GiB plus 1,024 times its size");
  }
  allowance_ -= items * bytes_each;
}

void SectionReader::corrupt(std::string_view why) const {
  fail("{}: corrupt profile: {}", name_, why);
}

}  // namespace file
}  // namespace tally
