#include "symbols/dwarf/section.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <new>

#include "base/error.h"

namespace tally::dwarf {
namespace {

constexpr uint32_t compressed_by_zstd = 2;  // ELFCOMPRESS_ZSTD
constexpr uint64_t largest_expansion = 1100;
constexpr uint64_t largest_section = uint64_t{16} << 30;
constexpr uint64_t huge_page = 2 << 20;

// Address space that costs nothing until it is written.
class Pages {
public:
  explicit Pages(uint64_t size) : size_(size + 2 * huge_page) {
    mapping_ = mmap(nullptr, size_, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping_ == MAP_FAILED) fail("no memory to decompress {} bytes", size);
    start_ = static_cast<char*>(mapping_) + -reinterpret_cast<uintptr_t>(mapping_) % huge_page;
  }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() { munmap(mapping_, size_); }

  char* data() const { return start_; }

  // Taking a fault for each small page would cost a third as much as decompressing it.
  void prepare_to_fill(uint64_t size) const {
    if (size >= huge_page / 4) madvise(start_, (size + huge_page - 1) & -huge_page, MADV_HUGEPAGE);
  }

private:
  uint64_t size_;
  void* mapping_;
  char* start_;
};

}  // namespace

class Section::Decompressor {
public:
  Decompressor(uint32_t method, std::string_view input, uint64_t size)
      : method_(method), input_(input), size_(size) {}
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() {
    inflateEnd(&zlib_);
    ZSTD_freeDStream(zstd_);
  }

  // Returns less than `wanted` if the data is damaged.
  std::string_view decompress(uint64_t wanted) {
    constexpr uint64_t step = 32 << 10;
    if (!output_) output_.emplace(size_);
    if (!has_failed_) {
      wanted = std::min(size_, wanted + step);
      // libdeflate is three times as fast as zlib, but cannot stop part of the way.
      if (method_ == compressed_by_zstd) {
        stream_zstd(wanted);
      } else if (wanted > std::min<uint64_t>(size_ / 8, UINT32_MAX)) {
        inflate_all();
      } else {
        stream_zlib(wanted);
      }
      has_failed_ = done_ < wanted;
    }
    return {output_->data(), done_};
  }

private:
  void inflate_all() {
    libdeflate_decompressor* inflater = libdeflate_alloc_decompressor();
    if (inflater == nullptr) throw std::bad_alloc();
    output_->prepare_to_fill(size_);
    if (libdeflate_zlib_decompress(inflater, input_.data(), input_.size(), output_->data(), size_,
                                   nullptr) == LIBDEFLATE_SUCCESS) {
      done_ = size_;
    }
    libdeflate_free_decompressor(inflater);
  }

  void stream_zlib(uint64_t wanted) {
    if (zlib_.state == nullptr) {
      zlib_.next_in = reinterpret_cast<const Bytef*>(input_.data());
      zlib_.avail_in = static_cast<uInt>(std::min<uint64_t>(input_.size(), UINT32_MAX));
      if (inflateInit(&zlib_) != Z_OK) throw std::bad_alloc();
    }
    zlib_.next_out = reinterpret_cast<Bytef*>(output_->data() + done_);
    zlib_.avail_out = static_cast<uInt>(wanted - done_);
    inflate(&zlib_, Z_SYNC_FLUSH);
    done_ = wanted - zlib_.avail_out;
  }

  void stream_zstd(uint64_t wanted) {
    if (zstd_ == nullptr) zstd_ = ZSTD_createDStream();
    if (zstd_ == nullptr) throw std::bad_alloc();
    ZSTD_inBuffer in{input_.data(), input_.size(), 0};
    ZSTD_outBuffer out{output_->data(), wanted, done_};
    while (out.pos < wanted) {
      const size_t progress = in.pos + out.pos;
      const bool failed = ZSTD_isError(ZSTD_decompressStream(zstd_, &out, &in)) != 0;
      if (failed || in.pos + out.pos == progress) break;
    }
    input_.remove_prefix(in.pos);
    done_ = out.pos;
  }

  uint32_t method_;
  std::string_view input_;
  uint64_t size_;
  uint64_t done_ = 0;
  bool has_failed_ = false;
  std::optional<Pages> output_;
  z_stream zlib_{};
  ZSTD_DStream* zstd_ = nullptr;
};

Section::Section(const ElfFile& file, const char* name, std::string_view suffix) : name_(name) {
  const std::string full_name = name + std::string(suffix);
  const ElfSection* section = file.find_section(full_name);
  if (section == nullptr) section = file.find_section(".z" + full_name.substr(1));
  if (section == nullptr) return;

  Reader stored(name, file.contents(*section));
  uint32_t method = ELFCOMPRESS_ZLIB;
  if (section->name != full_name) {
    stored.skip(4);  // "ZLIB"
    size_ = __builtin_bswap64(stored.read<uint64_t>());
  } else if ((section->header.sh_flags & SHF_COMPRESSED) != 0) {
    const auto header = stored.read<Elf64_Chdr>();
    method = header.ch_type;
    size_ = header.ch_size;
  } else {
    ready_ = stored.take(stored.remaining());
    size_ = ready_.size();
    return;
  }
  if (method != ELFCOMPRESS_ZLIB && method != compressed_by_zstd) {
    stored.fail("compressed by an unknown method");
  }
  if (size_ > std::min(largest_section, stored.remaining() * largest_expansion)) {
    stored.fail("too large when decompressed");
  }
  decompressor_ = std::make_unique<Decompressor>(method, stored.take(stored.remaining()), size_);
}

Section::~Section() = default;

std::string_view Section::extend(uint64_t size) {
  if (size > size_) fail("{} is cut short", name_);
  ready_ = decompressor_->decompress(size);
  if (ready_.size() < size) fail("{} cannot be decompressed", name_);
  return ready_;
}

Reader Section::unit_at(uint64_t offset, uint8_t& offset_size) {
  constexpr uint64_t longest_length = 12;
  if (offset >= size_) fail("{} is cut short", name_);
  Reader header = Reader(name_, prefix(std::min(size_, offset + longest_length))).after(offset);
  offset_size = 4;
  uint64_t length = header.read<uint32_t>();
  if (length == UINT32_MAX) {
    offset_size = 8;
    length = header.read<uint64_t>();
  }
  const uint64_t start = header.offset();
  return Reader(name_, prefix(start + std::min(length, size_))).after(start).part(length, "unit");
}

}  // namespace tally::dwarf
