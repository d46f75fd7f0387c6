#include "repair/copy/read_back.h"

#include <algorithm>

#include "repair/refusal.h"

namespace blobcheck::repair {
namespace {

constexpr std::uint64_t kReadBackChunk = 4 * kMiB;
// Or a rotating disk would seek between the two after each chunk.
constexpr std::uint64_t kLeastLead = 8 * kReadBackChunk;

}  // namespace

ReadBack::~ReadBack() {
  written_ = 0;
  if (follower_.valid()) {
    follower_.wait();
  }
}

void ReadBack::start_over() {
  reader_.reset();
  reader_ = open_same_file(copy_.file(), platform::ReadMode::direct, context_.disk);
  hasher_.emplace(algorithm_, size_);
  read_ = 0;
}

void ReadBack::read_one_chunk() {
  if (context_.stop.is_met()) {
    throw Stopped();
  }
  const std::size_t wanted = std::min(kReadBackChunk, size_ - read_);
  std::byte* const memory = buffer_.with_room_for(wanted);
  if (reader_->read(memory, wanted, read_) != wanted) {
    throw read_back_differs(copy_.file().path());
  }
  hasher_->update({memory, wanted});
  read_ += wanted;
}

void ReadBack::follow_to(std::uint64_t written) {
  written_ = written;
  if (follower_.valid()) {
    if (follower_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
      return;
    }
    follower_.get();
  }
  if (written < read_ + kLeastLead) {
    return;
  }
  if (!reader_) {
    start_over();
  }
  if (reader_->is_direct()) {
    follower_ = context_.pool.start_or_run([this] {
      while (read_ + kReadBackChunk <= written_ && reader_->is_direct()) {
        read_one_chunk();
      }
    });
  }
}

Digest ReadBack::finish() {
  copy_.sync();
  if (follower_.valid()) {
    follower_.get();
  }
  // Without direct reads, the cache can be dropped only now that it is clean.
  if (!reader_ || !reader_->is_direct()) {
    start_over();
  }
  while (read_ < size_) {
    read_one_chunk();
  }
  return hasher_->finish();
}

}  // namespace blobcheck::repair
