#pragma once

#include <memory>
#include <span>

#include "platform/disk.h"

namespace blobcheck::platform {

// Reads any range of a file, even where only whole pages can be read. For one thread.
class RangeReader {
 public:
  explicit RangeReader(std::unique_ptr<Reader> reader) : reader_(std::move(reader)) {}

  [[nodiscard]] FileInfo info() const { return reader_->info(); }

  // Valid until the next call, and shorter at the end of the file.
  std::span<const std::byte> read(ByteRange range) {
    const std::size_t before = reader_->is_direct() ? range.offset % kPageBytes : 0;
    std::byte* const memory = buffer_.with_room_for(before + range.length);
    const std::size_t filled = reader_->read(memory, before + range.length, range.offset - before);
    return {memory + before, filled > before ? filled - before : 0};
  }

 private:
  std::unique_ptr<Reader> reader_;
  PageBuffer buffer_;
};

}  // namespace blobcheck::platform
