#include "formats/cursor.h"

#include <algorithm>

#include "base/units.h"
#include "base/zeros.h"

namespace blobcheck::formats {
namespace {

constexpr std::uint64_t kFirstRead = 4 * kKiB;
constexpr std::uint64_t kLaterRead = 128 * kKiB;

}  // namespace

std::string_view Cursor::refill(std::size_t wanted) {
  const bool may_jump = reach_ == Reach::anywhere;
  const std::uint64_t end = may_jump ? file_.size : std::min(file_.size, kMaxHeaderBytes);
  if (position_ >= end || (may_jump && bytes_read_ > kMaxHeaderBytes)) {
    return {};
  }
  if (position_ < buffer_offset_ || buffer_offset_ + buffer_.size() < end) {
    const bool has_jumped = may_jump && position_ > buffer_offset_ + buffer_.size();
    const std::uint64_t usual = buffer_.empty() || has_jumped ? kFirstRead : kLaterRead;
    buffer_.resize(std::min(std::max<std::uint64_t>(wanted, usual), end - position_));
    buffer_offset_ = position_;
    bytes_read_ += buffer_.size();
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

Bytes part_of(const Bytes& file, ByteRange range) {
  return {range.length, [&file, range](std::span<std::byte> buffer, std::uint64_t offset) {
            file.read(buffer, range.offset + offset);
          }};
}

bool is_all_zeros(std::string_view bytes) {
  return is_all_zero(std::as_bytes(std::span(bytes)));
}

}  // namespace blobcheck::formats
