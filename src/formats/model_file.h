#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/ranges.h"
#include "domain/finding.h"
#include "domain/model_format.h"

// What a model file says of itself. Only headers are read, and nothing in them is run.
namespace blobcheck::formats {

constexpr std::uint64_t kMaxHeaderBytes = 256ULL << 20U;
constexpr std::size_t kMaxNamedTensors = kMaxListedTensors;

struct Bytes {
  std::uint64_t size = 0;
  // Fills all of the buffer, which never reaches past `size`. What it throws passes through.
  std::function<void(std::span<std::byte> buffer, std::uint64_t offset)> read;
};

struct Structure {
  enum class Shape : std::uint8_t {
    intact,       // The header fits the file.
    unknown,      // Nothing speaks for or against it, as with a later version or a fork's types.
    no_model,     // ModelFormat::archive only: it begins as neither a zip nor an LFS pointer.
    zero_header,  // There are zeros where a header should be.
    truncated,    // Or empty.
    oversized,
    malformed,  // An LFS pointer, a web page, another kind of file, or a header that is wrong.
  };

  Shape shape = Shape::unknown;
  std::string fault;  // Empty for the first three shapes.
  // Whether this is positive evidence that no program can load the file.
  bool is_unloadable = false;
  bool is_lfs_pointer = false;
  // The length that the header calls for, if it declares one. For an intact file, the file's own.
  std::optional<std::uint64_t> declared_size;
  // The first kMaxNamedTensors that `damage` touches, in the order of their bytes.
  std::vector<std::string> damaged_tensors;
};

// `damage` is sorted. Time and memory follow the header's length, never the file's or a count in
// it.
Structure examine(const Bytes& file, ModelFormat promised, const Ranges& damage = {});

// For a file that is in memory, and stays there.
inline Bytes bytes_in(std::span<const std::byte> content) {
  return {content.size(), [content](std::span<std::byte> buffer, std::uint64_t offset) {
            // GCC 12 makes a loop over single bytes of std::ranges::copy.
            std::copy_n(content.subspan(offset, buffer.size()).data(), buffer.size(),
                        buffer.data());
          }};
}

}  // namespace blobcheck::formats
