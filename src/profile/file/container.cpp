#include "profile/file/container.h"

#include <zstd.h>

#include <bit>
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

constexpr int compression_level = 1;
constexpr uint64_t base_allowance = uint64_t{1} << 30;
constexpr uint64_t allowance_per_byte = 1024;

template <typename T>
void append_raw(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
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

SectionWriter::SectionWriter() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx), file_(header_start) {
  if (!context_) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, compression_level);
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  append_raw(file_, major_version);
}

void SectionWriter::add(std::string_view contents) {
  compressed_.resize(std::max(compressed_.size(), ZSTD_compressBound(contents.size())));
  const size_t size = ZSTD_compress2(context_.get(), compressed_.data(), compressed_.size(),
                                     contents.data(), contents.size());
  if (ZSTD_isError(size) != 0) fail("cannot compress the profile: {}", ZSTD_getErrorName(size));
  file_.append(compressed_, 0, size);
}

std::string SectionWriter::finish() {
  const uint64_t size = file_.size() + trailer_size;
  file_ += trailer_start;
  append_raw(file_, size);
  return std::move(file_);
}

SectionReader::SectionReader(std::string_view name, std::string_view bytes)
    : context_(ZSTD_createDCtx(), ZSTD_freeDCtx),
      name_(name),
      allowance_(base_allowance + allowance_per_byte * bytes.size()) {
  if (!context_) throw std::bad_alloc();
  check_header(name, bytes);
  check_trailer(name, bytes);
  sections_ = bytes.substr(header_size, bytes.size() - header_size - trailer_size);
}

std::optional<std::string_view> SectionReader::next() {
  if (sections_.empty()) return std::nullopt;
  const size_t stored = ZSTD_findFrameCompressedSize(sections_.data(), sections_.size());
  const uint64_t size = ZSTD_getFrameContentSize(sections_.data(), sections_.size());
  if (ZSTD_isError(stored) != 0 || size >= ZSTD_CONTENTSIZE_ERROR) {
    corrupt("a section's header is damaged");
  }
  charge(size, 1);
  contents_.resize(std::max<size_t>(contents_.size(), size));
  const size_t result =
      ZSTD_decompressDCtx(context_.get(), contents_.data(), size, sections_.data(), stored);
  if (ZSTD_isError(result) != 0) {
    corrupt(fmt::format("a section is damaged ({})", ZSTD_getErrorName(result)));
  }
  sections_.remove_prefix(stored);
  return std::string_view(contents_.data(), result);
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
