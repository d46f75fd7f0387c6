// whisper.cpp's models: a magic, eleven sizes, the mel filters, the vocabulary, and then tensors up
// to the end of the file, each after a header of its own. All numbers take 4 bytes.
#include <array>

#include "formats/gguf_header.h"
#include "formats/readers.h"
#include "formats/tensors.h"

namespace blobcheck::formats {
namespace {

constexpr std::size_t kSizesEnd = 48;
constexpr std::uint64_t kMostGgmlDimensions = 4;

std::uint64_t read_word(Cursor& cursor) {
  return little_endian<4>(take_bytes(cursor, 4));
}

void skip_claimed(Cursor& cursor, const Claim& claim, std::uint64_t bytes_each) {
  const std::uint64_t end = capped_sum(cursor.position(), capped_product(claim.count, bytes_each));
  if (end > cursor.file().size) {
    throw EarlyAnswer{unmet(claim, end, cursor.file().size)};
  }
  cursor.move_to(end);
}

void skip_filters_and_vocabulary(Cursor& cursor) {
  constexpr std::uint64_t kMostTokens = 1U << 20U;
  const std::uint64_t bands = read_word(cursor);
  skip_claimed(cursor, {"filters of ", bands * read_word(cursor), "number"}, 4);
  const std::uint64_t tokens = read_word(cursor);
  if (tokens > kMostTokens) {
    throw EarlyAnswer{impossible({"", tokens, "token"})};
  }
  for (std::uint64_t i = 0; i < tokens; ++i) {
    skip_claimed(cursor, {"a token of ", read_word(cursor), "byte"}, 1);
  }
}

// Leaves the cursor after the tensor, which may be past the end of the file.
void read_ggml_tensor(Cursor& cursor, bool has_current_blocks, TensorLayout& layout) {
  constexpr std::uint64_t kLargestTensor = 1ULL << 36U;
  const std::uint64_t start = cursor.position();
  const std::uint64_t dimensions = read_word(cursor);
  const std::uint64_t name_bytes = read_word(cursor);
  const auto type = tensor_type(static_cast<std::uint32_t>(read_word(cursor)));
  if (dimensions > kMostGgmlDimensions || name_bytes == 0 || name_bytes > kMaxShownNameBytes) {
    throw EarlyAnswer{malformed(
        fmt::format("it is corrupt: no tensor begins at offset {}, where one should", start))};
  }

  std::vector<std::uint64_t> shape(dimensions);
  std::uint64_t elements = 1;
  for (std::size_t i = dimensions; i-- > 0;) {
    shape[i] = read_word(cursor);
    elements = capped_product(elements, shape[i]);
  }
  const std::string name(take_bytes(cursor, name_bytes));
  if (elements > kLargestTensor) {
    throw EarlyAnswer{bad_tensor(name, kImpossibleExtent)};
  }
  if (!type || type->doubt != TensorType::Doubt::none || elements % type->block_elements != 0 ||
      (type->block_elements > 1 && !has_current_blocks)) {
    throw EarlyAnswer{unknown()};
  }

  const std::uint64_t bytes = elements / type->block_elements * type->block_bytes;
  add_tensor(layout,
             {.begin = cursor.position(),
              .end = cursor.position() + bytes,
              .row_bytes = row_bytes_of(bytes, shape),
              .encoding = type->encoding()},
             name);
  cursor.skip(bytes);
}

}  // namespace

// Other programs of that time used the same magic, with other numbers after it.
bool begins_as_whisper_ggml(std::string_view head) {
  if (head.size() < kSizesEnd || !head.starts_with("lmgg")) {
    return false;
  }
  const auto size_at = [&](std::size_t index) { return little_endian<4>(head, 4 + 4 * index); };
  const auto has_heads = [&](std::size_t width) {
    return size_at(width + 1) > 0 && size_at(width) % size_at(width + 1) == 0;
  };
  const std::uint64_t bands = size_at(9);
  return (bands == 80 || bands == 128) && has_heads(2) && has_heads(6);
}

Structure examine_whisper_ggml(const Bytes& file, TensorLayout& layout) {
  Cursor cursor(file, Cursor::Reach::anywhere);
  // The thousands of the last size are the version of the quantized blocks, which have changed.
  const bool has_current_blocks =
      little_endian<4>(take_bytes(cursor, kSizesEnd), kSizesEnd - 4) / 1000 == 2;
  skip_filters_and_vocabulary(cursor);
  while (cursor.position() < file.size) {
    read_ggml_tensor(cursor, has_current_blocks, layout);
  }
  return cursor.position() == file.size ? intact(file.size) : cut_short(file.size, std::nullopt);
}

}  // namespace blobcheck::formats
