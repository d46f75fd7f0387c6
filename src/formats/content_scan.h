#pragma once

#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "domain/tensor_layout.h"
#include "formats/model_file.h"

// What the bytes of a model file show when there is no digest to compare them with.
namespace blobcheck::formats {

struct ContentFaults {
  Ranges holes;
  Ranges nans;
  std::vector<ChecksummedRange> failed_checksums;
  std::vector<std::string> tensors;  // The first kMaxNamedTensors that these touch.

  [[nodiscard]] bool empty() const {
    return holes.empty() && nans.empty() && failed_checksums.empty();
  }
  [[nodiscard]] Ranges all_ranges() const;
};

class ContentScan {
 public:
  explicit ContentScan(TensorLayout layout);

  [[nodiscard]] const TensorLayout& layout() const { return layout_; }

  // Each byte of the file comes once, from any thread and in any order, in chunks that begin at
  // multiples of 4 KiB.
  void take(std::span<const std::byte> chunk, std::uint64_t offset);

  // It reads a little more, around the runs of zeros. Zeros that a digest vouches for are no holes.
  ContentFaults finish(const Bytes& file, bool zeros_are_vouched_for = false);

 private:
  void note_zeros(std::span<const std::byte> chunk, std::uint64_t offset);
  void note_nans(std::span<const std::byte> bytes, std::uint64_t offset, const Tensor& tensor);
  void add_nans(ByteRange range, const Tensor& tensor);
  void check_cut_floats(const Bytes& file);

  const TensorLayout layout_;
  std::mutex mutex_;
  Ranges zero_pages_;
  Ranges nans_;
  std::vector<bool> tensors_with_nans_;
  std::vector<std::pair<std::uint64_t, const Tensor*>> cut_floats_;  // By the start of a chunk.
  std::vector<std::uint32_t> crcs_;
};

// Reads the range again.
bool has_its_crc(const Bytes& file, const ChecksummedRange& member);

}  // namespace blobcheck::formats
