#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/cursor.h"
#include "formats/readers.h"
#include "formats/tensors.h"

namespace blobcheck::formats {

constexpr std::uint64_t kUsualAlignment = 32;
// The end of a tensor of unknown size, unless another follows it.
constexpr std::uint64_t kOpenEnd = kEndless;

struct GgufHeader {
  std::uint64_t length = 0;  // Without the padding after it.
  std::uint64_t alignment = kUsualAlignment;
  // Sorted, and without the empty ones. One of unknown size reaches to the next.
  Tensors tensors;
  // False if the size of a tensor, or the alignment, is unknown.
  bool is_understood = true;
  bool has_known_alignment = true;
  bool is_big_endian = false;
  std::uint64_t split_number = 0;
  std::uint64_t split_count = 0;
  bool has_stray_offsets = false;  // Some are no multiple of the alignment.
};

// Its methods throw EarlyAnswer.
class GgufReader {
 public:
  explicit GgufReader(Cursor& cursor) : cursor_(cursor) {}

  GgufHeader read_header();
  std::string name_of(const Tensor& tensor);

 private:
  void read_version();
  void read_metadata(GgufHeader& header);
  void read_tensor(GgufHeader& header);
  void skip_values(std::uint32_t type, std::uint64_t count, int depth);
  void skip_strings(std::uint64_t count);

  std::string_view take(std::size_t count);
  [[noreturn]] void give_up_at(std::uint64_t header_end) const;
  std::uint32_t read_u32();
  std::uint64_t read_u64();
  std::uint64_t read_count();
  std::uint32_t read_value_type();
  std::string_view read_name();
  void require_room(const Claim& claim, std::uint64_t bytes_each) const;

  Cursor& cursor_;
  bool is_big_endian_ = false;
  std::size_t count_bytes_ = 8;  // Of a count, a length or a dimension.
  int blank_names_ = 0;
};

// How a GGUF tensor of one type is stored: each row is a whole number of blocks.
struct TensorType {
  // What another writer may have meant by the same number.
  enum class Doubt : std::uint8_t { none, may_be_longer, any_length };

  std::uint32_t number;
  std::uint32_t block_elements;
  std::uint32_t block_bytes;
  Encoding floats;  // Without the block's length.
  Doubt doubt = Doubt::none;

  [[nodiscard]] Encoding encoding() const;
};

// Every known type's number is below this.
constexpr std::uint32_t kTensorTypeLimit = 64;

std::optional<TensorType> tensor_type(std::uint32_t number);

}  // namespace blobcheck::formats
