#pragma once

#include <array>
#include <future>

#include "engine/settings.h"

namespace blobcheck::repair {

// Appends to a file on another thread, a block at a time, while its caller reads and hashes the
// next. Its calls throw the platform::Error of an earlier write.
class WriteBehind {
 public:
  WriteBehind(const platform::File& file, std::uint64_t start, const engine::Context& context);
  WriteBehind(const WriteBehind&) = delete;
  WriteBehind& operator=(const WriteBehind&) = delete;
  ~WriteBehind();

  void append(std::span<const std::byte> bytes);
  // Writes the rest, and waits for it.
  void finish();
  // The file has its bytes up to here.
  [[nodiscard]] std::uint64_t written() const { return written_; }

 private:
  void wait_for_write();

  const platform::File& file_;
  ThreadPool& pool_;
  const std::size_t block_bytes_;
  std::array<platform::PageBuffer, 2> buffers_;  // The first is being filled.
  std::size_t filled_ = 0;
  std::uint64_t handed_over_;
  std::uint64_t written_;
  std::future<void> write_;
};

}  // namespace blobcheck::repair
