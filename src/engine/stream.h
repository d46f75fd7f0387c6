#pragma once

#include <memory>
#include <optional>

#include "engine/chunk_reader.h"
#include "engine/job.h"
#include "hash/hasher.h"

namespace blobcheck::engine {

// A part of a file on its way through one lane.
class Stream {
 public:
  explicit Stream(ReadPass& pass) : pass_(pass), chunks_(pass) {}

  // It `is_short` if a slow lane of the wide kernel would not hold up the run.
  void start(std::shared_ptr<Job> job, ByteRange range, bool is_short);
  // Makes sure of at least one block to hash. False once the stream has ended, for any reason.
  bool refill();
  // Gives up the job, with no read left in flight.
  std::shared_ptr<Job> release();

  [[nodiscard]] hash::Lane lane() { return {&value_, unhashed_.data()}; }
  [[nodiscard]] std::size_t blocks() const { return unhashed_.size() / hash::kBlockBytes; }
  void consume(std::size_t blocks) { unhashed_ = unhashed_.subspan(blocks * hash::kBlockBytes); }

  [[nodiscard]] bool suits_wide_lane() const { return is_wide_; }
  void read_ahead() {
    if (!is_wide_) {  // Or each of many streams might come to keep large buffers.
      chunks_.read_ahead();
    }
  }

 private:
  void open();
  bool take_chunk();
  void close_chunk();

  ReadPass& pass_;
  std::shared_ptr<Job> job_;
  ChunkReader chunks_;
  bool is_open_ = false;
  bool is_short_ = false;
  bool is_wide_ = false;
  std::uint64_t end_ = 0;
  ByteRange chunk_;
  std::span<const std::byte> chunk_bytes_;
  std::span<const std::byte> unhashed_;
  ChainValue value_{};
  std::optional<hash::Hasher> other_algorithm_;
};

}  // namespace blobcheck::engine
