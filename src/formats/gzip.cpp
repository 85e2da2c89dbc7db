#include "formats/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/error.h"

namespace tally {
namespace {

constexpr int gzip_window_bits = MAX_WBITS + 16;
constexpr size_t mebibyte = 1 << 20;

// Makes one call of `step`, taking from `input` and appending to `output`.
template <typename Step>
int pump(z_stream& stream, std::string_view& input, std::string& output, Step step) {
  std::array<char, 1 << 16> buffer;
  const size_t offered = std::min<size_t>(input.size(), 1 << 20);
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = offered;
  stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
  stream.avail_out = buffer.size();
  const int status = step(&stream, offered == input.size());
  input.remove_prefix(offered - stream.avail_in);
  output.append(buffer.data(), buffer.size() - stream.avail_out);
  return status;
}

// Returns the unpacked size. `text` gets all of it only if that is at most `most_kept`.
size_t unpack(std::string_view name, std::string_view bytes, std::string& text, size_t most_kept) {
  const size_t largest = std::min(256 * mebibyte + 200 * bytes.size(), 4096 * mebibyte);
  z_stream stream{};
  if (inflateInit2(&stream, gzip_window_bits) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> end(&stream, inflateEnd);
  for (size_t dropped = 0;;) {
    const int status =
        pump(stream, bytes, text, [](z_stream* z, bool) { return inflate(z, Z_NO_FLUSH); });
    const size_t size = dropped + text.size();
    if (size > largest)
      fail("{}: unpacks to more than {} MiB; if it is sound, gunzip it first", name,
           largest / mebibyte);
    if (status == Z_BUF_ERROR) fail("{}: truncated gzip data", name);
    if (status != Z_OK && status != Z_STREAM_END) fail("{}: corrupt gzip data", name);
    if (size > most_kept) {
      dropped = size;
      text.clear();
    }
    if (status == Z_STREAM_END && !is_gzip(bytes)) return size;
    if (status == Z_STREAM_END) inflateReset(&stream);
  }
}

}  // namespace

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

// A large file is measured first, so that refusing one takes little memory.
std::string gunzip(std::string_view name, std::string_view bytes) {
  std::string text;
  const size_t size = unpack(name, bytes, text, 32 * mebibyte);
  if (text.size() == size) return text;
  text.reserve(size);
  unpack(name, bytes, text, size);
  return text;
}

std::string gzip(std::string_view bytes) {
  constexpr int memory_level = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window_bits, memory_level,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> end(&stream, deflateEnd);
  const auto step = [](z_stream* z, bool is_last) {
    return deflate(z, is_last ? Z_FINISH : Z_NO_FLUSH);
  };
  std::string packed;
  while (pump(stream, bytes, packed, step) != Z_STREAM_END) continue;
  return packed;
}

}  // namespace tally
