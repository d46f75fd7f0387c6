#pragma once

#include <cstring>
#include <span>

#include "domain/failure.h"
#include "engine/chunk_reader.h"
#include "engine/settings.h"
#include "formats/model_file.h"
#include "platform/range_reader.h"

namespace blobcheck::verify {

// Reads within the bounds of the call.
class BoundedReader {
 public:
  BoundedReader(const Path& path, bool distrusts_cache, const engine::Context& context)
      : context_(context),
        reader_(context.disk.open(path, distrusts_cache || context.settings.from_disk
                                            ? platform::ReadMode::direct
                                            : platform::ReadMode::cached)) {}

  [[nodiscard]] platform::FileInfo info() const { return reader_.info(); }
  [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }

  // Valid until the next call. Throws Stopped, FileChanged or platform::Error.
  std::span<const std::byte> read(ByteRange range) {
    if (context_.stop.is_overdue()) {
      throw Stopped();
    }
    (void)context_.rate.admit(range.length, context_.stop);
    const auto bytes = reader_.read(range);
    if (bytes.size() < range.length) {
      throw engine::FileChanged();
    }
    bytes_read_ += range.length;
    return bytes;
  }

  // They throw as `read` does, and last as long as this.
  formats::Bytes bytes(std::uint64_t size) {
    return {size, [this](std::span<std::byte> buffer, std::uint64_t offset) {
              std::memcpy(buffer.data(), read({offset, buffer.size()}).data(), buffer.size());
            }};
  }

 private:
  const engine::Context& context_;
  platform::RangeReader reader_;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace blobcheck::verify
