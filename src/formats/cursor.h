#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "formats/model_file.h"

namespace blobcheck::formats {

// Reads a header from front to back through a buffer, which starts small. What is skipped is not
// read, and neither is anything past kMaxHeaderBytes.
class Cursor {
 public:
  explicit Cursor(const Bytes& file) : file_(file) {}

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
  std::string buffer_;
  std::uint64_t buffer_offset_ = 0;
  std::uint64_t position_ = 0;
};

// Up to `length` bytes from anywhere in the file: fewer where it ends.
std::string bytes_at(const Bytes& file, std::uint64_t offset, std::size_t length);

bool is_all_zeros(std::string_view bytes);

}  // namespace blobcheck::formats
