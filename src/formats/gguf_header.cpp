#include "formats/gguf_header.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "formats/cursor.h"
#include "formats/readers.h"

namespace blobcheck::formats {
namespace {

constexpr auto kLonger = TensorType::Doubt::may_be_longer;
constexpr auto kAnyLength = TensorType::Doubt::any_length;

// A block's scales are F16.
constexpr Encoding scales(std::uint8_t offset, std::uint8_t count = 1) {
  return {.type = FloatType::f16, .offset = offset, .count = count};
}

// 4, 5 and 36 to 38 are left out: ggml withdrew them, and Ollama and BitNet use them otherwise.
constexpr auto kTensorTypes = std::to_array<TensorType>({
    {0, 1, 4, {FloatType::f32}},         // F32
    {1, 1, 2, {FloatType::f16}},         // F16
    {2, 32, 18, scales(0)},              // Q4_0
    {3, 32, 20, scales(0, 2)},           // Q4_1
    {6, 32, 22, scales(0)},              // Q5_0
    {7, 32, 24, scales(0, 2)},           // Q5_1
    {8, 32, 34, scales(0)},              // Q8_0
    {10, 256, 84, scales(80, 2)},        // Q2_K
    {11, 256, 110, scales(108)},         // Q3_K
    {12, 256, 144, scales(0, 2)},        // Q4_K
    {13, 256, 176, scales(0, 2)},        // Q5_K
    {14, 256, 210, scales(208)},         // Q6_K
    {24, 1, 1},                          // I8
    {25, 1, 2},                          // I16
    {26, 1, 4},                          // I32
    {27, 1, 8},                          // I64
    {28, 1, 8},                          // F64
    {30, 1, 2, {FloatType::bf16}},       // BF16
    {39, 32, 17, {FloatType::f8_e8m0}},  // MXFP4

    // Meant for use in memory, and not of one size everywhere.
    {9, 32, 36, {}, kLonger},     // Q8_1
    {15, 256, 292, {}, kLonger},  // Q8_K

    // Wider types had these numbers first: the integers were at 16 and moved up as these came.
    {16, 256, 66, scales(0), kLonger},   // IQ2_XXS
    {17, 256, 74, scales(0), kLonger},   // IQ2_XS
    {18, 256, 98, scales(0), kLonger},   // IQ3_XXS
    {19, 256, 50, scales(0), kLonger},   // IQ1_S
    {20, 32, 18, scales(0), kLonger},    // IQ4_NL
    {21, 256, 110, scales(0), kLonger},  // IQ3_S
    {22, 256, 82, scales(0), kLonger},   // IQ2_S
    {23, 256, 136, scales(0), kLonger},  // IQ4_XS
    {29, 256, 56, {}, kLonger},          // IQ1_M

    // A fork numbers its own types from the first free number, so these may have two meanings.
    {31, 32, 18, {}, kAnyLength},   // Q4_0_4_4
    {32, 32, 18, {}, kAnyLength},   // Q4_0_4_8
    {33, 32, 18, {}, kAnyLength},   // Q4_0_8_8
    {34, 256, 54, {}, kAnyLength},  // TQ1_0
    {35, 256, 66, {}, kAnyLength},  // TQ2_0
    {40, 64, 36, {}, kAnyLength},   // NVFP4
    {41, 128, 18, {}, kAnyLength},  // Q1_0
    {42, 64, 18, {}, kAnyLength},   // Q2_0
});

static_assert(std::all_of(kTensorTypes.begin(), kTensorTypes.end(),
                          [](const TensorType& type) { return type.number < kTensorTypeLimit; }));

constexpr std::uint32_t kLastVersion = 3;
constexpr std::uint64_t kMaxNameBytes = 65535;
constexpr std::uint32_t kMaxDimensions = 64;  // ggml has 4, but other writers store more.
constexpr int kMaxArrayDepth = 100;

constexpr std::uint32_t kUint16Value = 2;
constexpr std::uint32_t kUint32Value = 4;
constexpr std::uint32_t kStringValue = 8;
constexpr std::uint32_t kArrayValue = 9;
// By type. Strings and arrays have no fixed size.
constexpr std::array<std::uint64_t, 13> kValueBytes{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
// A number below this could be a type added later. One above it is damage.
constexpr std::uint32_t kPlausibleValueTypes = 32;

void close_open_ends(Tensors& tensors) {
  for (std::size_t i = 1; i < tensors.size(); ++i) {
    if (tensors[i - 1].end == kOpenEnd) {
      tensors[i - 1].end = tensors[i].begin;
    }
  }
}

}  // namespace

GgufHeader GgufReader::read_header() {
  cursor_.move_to(kGgufMagic.size());
  read_version();
  const std::uint64_t tensors = read_count();
  const std::uint64_t keys = read_count();
  require_room({"", tensors, "tensor"}, count_bytes_ + 16);
  require_room({"", keys, "metadata key"}, count_bytes_ + 5);

  GgufHeader header{.is_big_endian = is_big_endian_};
  for (std::uint64_t i = 0; i < keys; ++i) {
    read_metadata(header);
  }
  for (std::uint64_t i = 0; i < tensors; ++i) {
    if (i == kMaxTensors) {
      throw EarlyAnswer{unknown()};
    }
    read_tensor(header);
  }
  header.length = cursor_.position();
  if (header.length > kMaxHeaderBytes) {
    throw EarlyAnswer{unknown()};
  }
  sort_by_offset(header.tensors);
  close_open_ends(header.tensors);
  return header;
}

std::string GgufReader::name_of(const Tensor& tensor) {
  cursor_.move_to(tensor.entry);
  return std::string(take(std::min<std::uint64_t>(read_count(), kMaxShownNameBytes)));
}

// Only the version tells the byte order.
void GgufReader::read_version() {
  const std::string_view bytes = take(4);
  is_big_endian_ = bytes[0] == '\0';
  const std::uint64_t version = is_big_endian_ ? big_endian<4>(bytes) : little_endian<4>(bytes);
  if (version == 0 || version > kLastVersion) {
    throw EarlyAnswer{unknown()};
  }
  count_bytes_ = version == 1 ? 4 : 8;
}

void GgufReader::read_metadata(GgufHeader& header) {
  const std::string_view name = read_name();
  const bool is_alignment = name == "general.alignment";
  const bool is_split_count = name == "split.count";
  const bool is_about_split = is_split_count || name == "split.no";
  const std::uint32_t type = read_value_type();
  if (is_about_split && type == kUint16Value) {
    const std::string_view bytes = take(2);
    (is_split_count ? header.split_count : header.split_number) =
        is_big_endian_ ? big_endian<2>(bytes) : little_endian<2>(bytes);
    return;
  }
  if (is_alignment && type == kUint32Value) {
    header.alignment = read_u32();
    if (header.alignment == 0) {
      throw EarlyAnswer{damaged_header("it sets general.alignment to 0")};
    }
    return;
  }
  if (is_alignment) {
    header.is_understood = false;  // Some loaders heed one of another type, and some do not.
    header.has_known_alignment = false;
  }
  if (kValueBytes.at(type) != 0) {
    take(kValueBytes.at(type));
  } else {
    skip_values(type, 1, 0);
  }
}

void GgufReader::read_tensor(GgufHeader& header) {
  Tensor tensor{.entry = static_cast<std::uint32_t>(cursor_.position())};
  read_name();
  const std::uint32_t dimensions = read_u32();
  if (dimensions > kMaxDimensions) {
    throw EarlyAnswer{impossible({"a tensor of ", dimensions, "dimension"})};
  }
  const std::uint64_t row = dimensions > 0 ? read_count() : 1;
  std::array<std::uint64_t, kMaxDimensions> shape;  // Outermost first, unlike in the file.
  std::uint64_t rows = 1;
  for (std::uint32_t i = 1; i < dimensions; ++i) {
    shape[dimensions - 1 - i] = read_count();
    rows = capped_product(rows, shape[dimensions - 1 - i]);
  }
  tensor.type = read_u32();
  tensor.begin = read_u64();

  const auto type = tensor_type(tensor.type);
  if (type && row % type->block_elements == 0) {
    const std::uint64_t blocks = capped_product(row / type->block_elements, rows);
    tensor.end = capped_sum(tensor.begin, capped_product(blocks, type->block_bytes));
    if (tensor.end > kEndless / 2) {
      throw EarlyAnswer{bad_tensor(name_of(tensor), kImpossibleExtent)};
    }
    shape[std::max(dimensions, 1U) - 1] = row;
    tensor.row_bytes = row_bytes_of(tensor.end - tensor.begin, std::span(shape).first(dimensions));
    tensor.encoding = type->encoding();
  } else {
    tensor.end = row == 0 || rows == 0 ? tensor.begin : kOpenEnd;
    header.is_understood = false;
  }
  if (tensor.begin % header.alignment != 0) {
    header.has_stray_offsets = true;
  }
  if (tensor.begin < tensor.end) {
    header.tensors.push_back(tensor);
  }
}

void GgufReader::skip_values(std::uint32_t type, std::uint64_t count, int depth) {
  if (type == kStringValue) {
    skip_strings(count);
    return;
  }
  if (type != kArrayValue) {
    cursor_.skip(count * kValueBytes.at(type));
    return;
  }
  if (depth == kMaxArrayDepth) {
    throw EarlyAnswer{nested_too_deeply(kMaxArrayDepth)};
  }
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint32_t element_type = read_value_type();
    const std::uint64_t elements = read_count();
    const std::uint64_t fixed_bytes = kValueBytes.at(element_type);
    require_room({"an array of ", elements, "element"},
                 fixed_bytes != 0 ? fixed_bytes : count_bytes_);
    skip_values(element_type, elements, depth + 1);
  }
}

// Most of a header is a tokenizer's strings.
void GgufReader::skip_strings(std::uint64_t count) {
  const std::uint64_t size = cursor_.file().size;
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint64_t length = read_count();
    if (length > size - cursor_.position()) {
      require_room({"a string of ", length, "byte"}, 1);
    }
    cursor_.skip(length);
  }
}

inline std::string_view GgufReader::take(std::size_t count) {
  const std::string_view bytes = cursor_.ahead(count);
  if (bytes.size() < count) {
    give_up_at(cursor_.position() + count);
  }
  cursor_.skip(count);
  return {bytes.data(), count};
}

void GgufReader::give_up_at(std::uint64_t header_end) const {
  const std::uint64_t size = cursor_.file().size;
  throw EarlyAnswer{header_end > size ? ends_in_header(size) : unknown()};
}

inline std::uint32_t GgufReader::read_u32() {
  const std::string_view bytes = take(4);
  return static_cast<std::uint32_t>(is_big_endian_ ? big_endian<4>(bytes)
                                                   : little_endian<4>(bytes));
}

inline std::uint64_t GgufReader::read_u64() {
  const std::string_view bytes = take(8);
  return is_big_endian_ ? big_endian<8>(bytes) : little_endian<8>(bytes);
}

inline std::uint64_t GgufReader::read_count() {
  return count_bytes_ == 8 ? read_u64() : read_u32();
}

std::uint32_t GgufReader::read_value_type() {
  const std::uint64_t offset = cursor_.position();
  const std::uint32_t type = read_u32();
  if (type >= kPlausibleValueTypes) {
    throw EarlyAnswer{damaged_header(
        fmt::format("the value at byte {} has type {}, which is not a GGUF type", offset, type))};
  }
  if (type >= kValueBytes.size()) {
    throw EarlyAnswer{unknown()};
  }
  return type;
}

std::string_view GgufReader::read_name() {
  const Claim claim{"a name of ", read_count(), "byte"};
  if (claim.count > kMaxNameBytes) {
    throw EarlyAnswer{impossible(claim)};
  }
  // Zeros read as entries with no name. An intact file could have one such key and one such tensor.
  if (claim.count == 0 && ++blank_names_ > 2) {
    throw EarlyAnswer{malformed(
        "its header runs into zeros: part of it was never written, or a count in it is wrong")};
  }
  require_room(claim, 1);
  return take(claim.count);
}

void GgufReader::require_room(const Claim& claim, std::uint64_t bytes_each) const {
  const std::uint64_t end = capped_sum(cursor_.position(), capped_product(claim.count, bytes_each));
  if (end > cursor_.file().size) {
    throw EarlyAnswer{unmet(claim, end, cursor_.file().size)};
  }
}

Encoding TensorType::encoding() const {
  Encoding all = floats;
  all.block_bytes = block_elements > 1 ? static_cast<std::uint8_t>(block_bytes) : 0;
  return all;
}

std::optional<TensorType> tensor_type(std::uint32_t number) {
  for (const TensorType& type : kTensorTypes) {
    if (type.number == number) {
      return type;
    }
  }
  return std::nullopt;
}

}  // namespace blobcheck::formats
