#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "domain/reading.h"

namespace blobcheck::engine {

// The first read of a SHA-256 blob, as segments that may be hashed in any order.
//
// Without checkpoints, each segment starts where the one before it ended. With them, each starts
// at its checkpoint, and all can be hashed at once. Either way the proof is the same, and is made
// from the links alone: the first starts at SHA-256's initial value, each starts where the one
// before it ended, and the last, which took in the padding for the file's real length, ends at the
// digest. A wrong checkpoint can break a link, but can never make a wrong file's links hold.
//
// Threads may work on different segments at the same time.
class Chain {
 public:
  Chain() = default;
  // `checkpoints` are dropped unless there is one for each segment but the first.
  Chain(std::uint64_t size, std::uint64_t stride, std::vector<ChainValue> checkpoints);

  // The stride for a blob of this size: `base`, unless that would need too much memory.
  static std::uint64_t stride_for(std::uint64_t size, std::uint64_t base);

  // Takes over what an earlier run read. False, with no effect, if it does not fit this blob.
  bool resume(const FirstRead& earlier);
  // Everything up to the first gap.
  [[nodiscard]] FirstRead so_far() const;

  [[nodiscard]] std::uint64_t stride() const { return stride_; }
  [[nodiscard]] bool has_checkpoints() const { return !checkpoints_.empty(); }
  [[nodiscard]] const SegmentHash& link_at(std::uint64_t offset) const {
    return links_[offset / stride_];
  }

  // The chaining value with which to hash on from `offset`.
  ChainValue value_at(std::uint64_t offset);
  // Hashing the segment that holds `chunk` has come to the end of that chunk.
  void reach(ByteRange chunk, const ChainValue& value);

  [[nodiscard]] bool is_complete() const;
  [[nodiscard]] bool proves(const Digest& expected) const;
  // The file's digest, if the links hold from the first byte to the last.
  [[nodiscard]] std::optional<Digest> digest() const;
  // Finished segments that did not end at their checkpoint, or the last at `expected`.
  [[nodiscard]] Ranges bad_segments(const Digest& expected) const;
  // From the first of those to the end of the last. What lies before chains from the initial value,
  // and what lies after chains into `expected`. Only for a complete chain that does not prove it.
  [[nodiscard]] ByteRange unproven_span(const Digest& expected) const;
  [[nodiscard]] const std::vector<SegmentHash>& links() const { return links_; }
  // Where each segment but the first started.
  [[nodiscard]] std::vector<ChainValue> starts() const;

 private:
  [[nodiscard]] ByteRange segment(std::size_t index) const;
  [[nodiscard]] bool is_finished(std::size_t index) const;

  std::uint64_t size_ = 0;
  std::uint64_t stride_ = 1;
  std::vector<ChainValue> checkpoints_;
  std::vector<SegmentHash> links_;
  // How far into each segment its link reaches. Nothing until it is first hashed.
  std::vector<std::optional<std::uint64_t>> hashed_;
};

}  // namespace blobcheck::engine
