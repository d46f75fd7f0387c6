#pragma once

#include <atomic>
#include <future>
#include <memory>

#include "hash/hasher.h"
#include "repair/staged_copy.h"

namespace blobcheck::repair {

// Hashes a copy as the disk has it, on another thread and some way behind its writer. A read past
// the page cache waits until the disk has those bytes.
class ReadBack {
 public:
  ReadBack(StagedCopy& copy, std::uint64_t size, Algorithm algorithm,
           const engine::Context& context)
      : copy_(copy), size_(size), algorithm_(algorithm), context_(context) {}
  ReadBack(const ReadBack&) = delete;
  ReadBack& operator=(const ReadBack&) = delete;
  ~ReadBack();

  // The copy has its first so many bytes. It does not wait.
  void follow_to(std::uint64_t written);
  // Syncs the whole copy, and reads the rest. Throws Failure and Stopped.
  Digest finish();
  // False if a cache may have answered. Only after `finish`.
  [[nodiscard]] bool has_read_the_disk() const { return reader_->is_direct(); }

 private:
  void start_over();
  void read_one_chunk();

  StagedCopy& copy_;
  const std::uint64_t size_;
  const Algorithm algorithm_;
  const engine::Context& context_;
  std::atomic<std::uint64_t> written_{0};
  std::future<void> follower_;
  // These belong to the follower while it runs.
  std::unique_ptr<platform::Reader> reader_;
  std::optional<hash::Hasher> hasher_;
  std::uint64_t read_ = 0;
  platform::PageBuffer buffer_;
};

}  // namespace blobcheck::repair
