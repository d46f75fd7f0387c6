#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <map>
#include "base/ranges.h"
#include "domain/finding.h"
#include "domain/model_format.h"
#include "domain/tensor_layout.h"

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
    no_model,     // Its name is ambiguous, and it does not begin as a model or an LFS pointer.
    zero_header,  // There are zeros where a header should be.
    truncated,    // Or empty.
    oversized,
    malformed,  // An LFS pointer, a web page, another kind of file, or a header that is wrong.
  };

  Shape shape = Shape::unknown;
  std::string fault;  // Empty for the first three shapes.
  std::string cure;   // What to do about the fault, unless that is to download the file again.
  // Whether this is positive evidence that no program can load the file.
  bool is_unloadable = false;
  bool is_lfs_pointer = false;
  // The length that the header calls for, if it declares one. For an intact file, the file's own.
  std::optional<std::uint64_t> declared_size;
  // The first kMaxNamedTensors that `damage` touches, in the order of their bytes.
  std::vector<std::string> damaged_tensors;
  // Of a GGUF that is one part of a split model. The first part is number 0.
  std::uint64_t split_number = 0;
  std::uint64_t split_count = 0;
  bool has_weak_digest = false;
};

// `damage` is sorted. Time and memory follow the header's length, never the file's or a count in
// it. `layout` may be null, and gets as much as is known.
Structure examine(const Bytes& file, ModelFormat promised, const Ranges& damage = {},
                  TensorLayout* layout = nullptr);

// For a file of ModelFormat::tensor_data, whose tensors an ONNX file has given.
Structure examine_tensor_data(const Bytes& file, const TensorLayout& layout, const Ranges& damage);

// The tensors that an ONNX file keeps in other files, by the path that it gives for each. Empty
// unless the file is valid.
std::map<std::string, TensorLayout> onnx_external_data(const Bytes& file);

// For a file that is in memory, and stays there.
inline Bytes bytes_in(std::span<const std::byte> content) {
  return {content.size(), [content](std::span<std::byte> buffer, std::uint64_t offset) {
            // GCC 12 makes a loop over single bytes of std::ranges::copy.
            std::copy_n(content.subspan(offset, buffer.size()).data(), buffer.size(),
                        buffer.data());
          }};
}

}  // namespace blobcheck::formats
