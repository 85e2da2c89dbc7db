#include "base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace tally {
namespace {

constexpr size_t mebibyte = 1 << 20;

class GzipStream {
public:
  enum class Direction : uint8_t { pack, unpack };

  explicit GzipStream(Direction direction) : packs_(direction == Direction::pack) {
    constexpr int gzip_window_bits = MAX_WBITS + 16;
    constexpr int level = 4;
    constexpr int memory_level = 8;
    const int status = packs_ ? deflateInit2(&stream_, level, Z_DEFLATED, gzip_window_bits,
                                             memory_level, Z_DEFAULT_STRATEGY)
                              : inflateInit2(&stream_, gzip_window_bits);
    if (status != Z_OK) throw std::bad_alloc();
  }
  GzipStream(const GzipStream&) = delete;
  GzipStream& operator=(const GzipStream&) = delete;
  ~GzipStream() { packs_ ? deflateEnd(&stream_) : inflateEnd(&stream_); }

  // Takes some of `input`, gives `out` what comes of it, and returns zlib's status. Gzip files that
  // were joined are one stream.
  int step(std::string_view& input, const ByteSink& out, int flush = Z_NO_FLUSH) {
    std::array<char, 1 << 16> buffer;
    const size_t offered = std::min(input.size(), mebibyte);
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = offered;
    stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream_.avail_out = buffer.size();
    const int status = packs_ ? deflate(&stream_, flush) : inflate(&stream_, flush);
    input.remove_prefix(offered - stream_.avail_in);
    out({buffer.data(), buffer.size() - stream_.avail_out});
    return status == Z_STREAM_END && is_gzip(input) ? inflateReset(&stream_) : status;
  }

private:
  bool packs_;
  z_stream stream_{};
};

// Returns the unpacked size. `text` gets all of it only if that is at most `most_kept`.
size_t unpack(std::string_view name, std::string_view bytes, std::string& text, size_t most_kept) {
  const size_t largest = std::min(256 * mebibyte + 200 * bytes.size(), 4096 * mebibyte);
  size_t size = 0;
  const ByteSink keep = [&](std::string_view piece) {
    size += piece.size();
    if (size <= most_kept) text += piece;
  };
  for (GzipStream stream(GzipStream::Direction::unpack);;) {
    const int status = stream.step(bytes, keep);
    if (size > largest) {
      fail("{}: unpacks to more than {} MiB; if it is sound, gunzip it first", name,
           largest / mebibyte);
    }
    if (status == Z_STREAM_END) return size;
    if (status != Z_OK) {
      fail("{}: {} gzip data", name, status == Z_BUF_ERROR ? "truncated" : "corrupt");
    }
  }
}

}  // namespace

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

// A large file is measured first, so that refusing one takes little memory.
std::string gunzip(std::string_view name, std::string_view bytes) {
  std::string text;
  const size_t size = unpack(name, bytes, text, 32 * mebibyte);
  if (text.size() == size) return text;
  text.clear();
  text.reserve(size);
  unpack(name, bytes, text, size);
  return text;
}

std::string gunzip_start(std::string_view bytes, size_t size) {
  std::string text;
  const ByteSink keep = [&](std::string_view piece) { text += piece; };
  GzipStream stream(GzipStream::Direction::unpack);
  while (text.size() < size && stream.step(bytes, keep) == Z_OK) continue;
  return text;
}

void gzip(const ByteSource& source, const ByteSink& out) {
  GzipStream stream(GzipStream::Direction::pack);
  source([&](std::string_view piece) {
    while (!piece.empty()) stream.step(piece, out);
  });
  for (std::string_view nothing; stream.step(nothing, out, Z_FINISH) != Z_STREAM_END;) continue;
}

std::string gzip(std::string_view bytes) {
  return collect_bytes(
      [&](const ByteSink& out) { gzip([&](const ByteSink& in) { in(bytes); }, out); });
}

}  // namespace tally
