#include "repair/copy/write_behind.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "platform/syncing.h"

namespace blobcheck::repair {
namespace {

// Under a rate limit, a kill then loses a fraction of a second.
std::size_t block_for_rate(std::uint64_t rate) {
  constexpr std::uint64_t kLargestBlock = 4 * kMiB;
  return rate == 0 ? kLargestBlock : std::bit_floor(std::clamp(rate / 8, 64 * kKiB, kLargestBlock));
}

}  // namespace

WriteBehind::WriteBehind(const platform::File& file, std::uint64_t start,
                         const engine::Context& context)
    : file_(file),
      pool_(context.pool),
      block_bytes_(block_for_rate(context.rate.rate())),
      handed_over_(start),
      written_(start) {}

WriteBehind::~WriteBehind() {
  if (write_.valid()) {
    write_.wait();
  }
}

void WriteBehind::wait_for_write() {
  if (write_.valid()) {
    write_.get();
    written_ = handed_over_;
  }
}

void WriteBehind::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    std::byte* const memory = buffers_[0].with_room_for(block_bytes_);
    const std::size_t count = std::min(bytes.size(), block_bytes_ - filled_);
    std::copy_n(bytes.begin(), count, memory + filled_);
    bytes = bytes.subspan(count);
    filled_ += count;
    if (filled_ == block_bytes_) {
      wait_for_write();
      write_ = pool_.start_or_run([this, memory, offset = handed_over_] {
        platform::write_past_cache(file_, {memory, block_bytes_}, offset);
      });
      handed_over_ += std::exchange(filled_, 0);
      std::swap(buffers_[0], buffers_[1]);
    }
  }
}

void WriteBehind::finish() {
  wait_for_write();
  if (filled_ > 0) {
    file_.write({buffers_[0].with_room_for(block_bytes_), filled_}, handed_over_);
  }
}

}  // namespace blobcheck::repair
