#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include "formats/model_file.h"

namespace blobcheck::formats {

// Reads a header from front to back through a buffer, which starts small. What is skipped is not
// read, and neither is more than kMaxHeaderBytes.
class Cursor {
 public:
  // Some formats have no single header, but a small one before each tensor.
  enum class Reach : std::uint8_t { start_of_file, anywhere };

  explicit Cursor(const Bytes& file, Reach reach = Reach::start_of_file)
      : file_(file), reach_(reach) {}

  [[nodiscard]] const Bytes& file() const { return file_; }
  [[nodiscard]] std::uint64_t position() const { return position_; }
  void move_to(std::uint64_t position) { position_ = position; }
  void skip(std::uint64_t count) { position_ += count; }

  // What lies ahead: at least `wanted` bytes, unless the file or the limit comes first. It is valid
  // until the next call.
  std::string_view ahead(std::size_t wanted) {
    const std::uint64_t used = position_ - buffer_offset_;
    if (used > buffer_.size() || buffer_.size() - used < wanted) {
      return refill(wanted);
    }
    return {buffer_.data() + used, static_cast<std::size_t>(buffer_.size() - used)};
  }

 private:
  std::string_view refill(std::size_t wanted);

  const Bytes& file_;
  Reach reach_;
  std::uint64_t bytes_read_ = 0;
  std::string buffer_;
  std::uint64_t buffer_offset_ = 0;
  std::uint64_t position_ = 0;
};

// Up to `length` bytes from anywhere in the file: fewer where it ends.
std::string bytes_at(const Bytes& file, std::uint64_t offset, std::size_t length);

// A part of the file, which must outlive it. The range lies within the file.
Bytes part_of(const Bytes& file, ByteRange range);

bool is_all_zeros(std::string_view bytes);

// Reading the numbers in a header, and arithmetic on them that cannot wrap around.

// No file is this long. Sums and products stop here.
constexpr std::uint64_t kEndless = std::numeric_limits<std::int64_t>::max();

constexpr std::uint64_t capped_sum(std::uint64_t a, std::uint64_t b) {
  return a >= kEndless || b >= kEndless - a ? kEndless : a + b;
}

constexpr std::uint64_t capped_product(std::uint64_t a, std::uint64_t b) {
  return b != 0 && a > kEndless / b ? kEndless : a * b;
}

constexpr std::uint64_t rounded_up(std::uint64_t value, std::uint64_t multiple) {
  return capped_sum(value, (multiple - value % multiple) % multiple);
}

// Compilers make one load of this.
template <bool kIsBigEndian, std::size_t... kIndex>
std::uint64_t assembled(const char* bytes, std::index_sequence<kIndex...> /*indices*/) {
  return (... | (std::uint64_t{static_cast<unsigned char>(bytes[kIndex])}
                 << (8 * (kIsBigEndian ? sizeof...(kIndex) - 1 - kIndex : kIndex))));
}

// The text has kWidth bytes at `offset`.
template <std::size_t kWidth>
std::uint64_t little_endian(std::string_view text, std::size_t offset = 0) {
  return assembled<false>(&text[offset], std::make_index_sequence<kWidth>());
}

template <std::size_t kWidth>
std::uint64_t big_endian(std::string_view text) {
  return assembled<true>(text.data(), std::make_index_sequence<kWidth>());
}

}  // namespace blobcheck::formats
