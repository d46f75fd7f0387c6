#include "formats/cursor.h"

#include <algorithm>

#include "base/units.h"

namespace blobcheck::formats {
namespace {

constexpr std::uint64_t kFirstRead = 4 * kKiB;
constexpr std::uint64_t kLaterRead = 128 * kKiB;

}  // namespace

std::string_view Cursor::refill(std::size_t wanted) {
  const std::uint64_t end = std::min(file_.size, kMaxHeaderBytes);
  if (position_ >= end) {
    return {};
  }
  if (position_ < buffer_offset_ || buffer_offset_ + buffer_.size() < end) {
    const std::uint64_t usual = buffer_.empty() ? kFirstRead : kLaterRead;
    buffer_.resize(std::min(std::max<std::uint64_t>(wanted, usual), end - position_));
    buffer_offset_ = position_;
    file_.read(std::as_writable_bytes(std::span(buffer_)), position_);
  }
  return std::string_view(buffer_).substr(position_ - buffer_offset_);
}

std::string bytes_at(const Bytes& file, std::uint64_t offset, std::size_t length) {
  if (offset >= file.size || length == 0) {
    return {};
  }
  std::string bytes(std::min<std::uint64_t>(length, file.size - offset), '\0');
  file.read(std::as_writable_bytes(std::span(bytes)), offset);
  return bytes;
}

bool is_all_zeros(std::string_view bytes) {
  return bytes.find_first_not_of('\0') == std::string_view::npos;
}

}  // namespace blobcheck::formats
