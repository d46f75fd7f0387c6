#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/ranges.h"

// Where a model file's tensors lie and how they are stored, whatever its format.
namespace blobcheck {

enum class FloatType : std::uint8_t { none, f8_e4m3, f8_e5m2, f8_e8m0, f16, bf16, f32 };

// A tensor is a series of equal blocks, each with little-endian floats at one place: the weight
// itself, or the scales of quantized weights.
struct Encoding {
  FloatType type = FloatType::none;
  std::uint8_t block_bytes = 0;  // 0 if the tensor is nothing but floats.
  std::uint8_t offset = 0;
  std::uint8_t count = 1;
};

struct Tensor {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint32_t entry = 0;      // By which its name is found.
  std::uint32_t type = 0;       // GGUF only.
  std::uint32_t row_bytes = 0;  // 0 if its shape is not known.
  Encoding encoding;
};
using Tensors = std::vector<Tensor>;

// A part of a zip archive.
struct ChecksummedRange {
  ByteRange range;
  std::uint32_t crc = 0;
};

// A SHA-256, or its first digits, of the file from `offset` on. Some writers get it wrong, so only
// a match counts.
struct WeakDigest {
  std::uint64_t offset = 0;
  std::vector<std::string> candidates;  // In lower-case hex.
};

// All lists are sorted and apart, and count from the start of the file.
struct TensorLayout {
  Tensors tensors;
  std::vector<std::string> names;  // By `entry`.
  std::vector<ChecksummedRange> checksums;
  WeakDigest weak_digest;
};

}  // namespace blobcheck
