// In every format here, a float is NaN if its bits without the sign are greater than those of the
// largest other value. So the search is an AND and an integer comparison, 16 bytes at a time. The
// compiler's vector types make that SSE2 or NEON, which every CPU has, and which outruns the
// memory.
#include "formats/nan_search.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace blobcheck::formats {
namespace {

static_assert(std::endian::native == std::endian::little);

template <typename Word>
struct NanTest {
  Word magnitude;  // The bits that are not the sign.
  Word largest;

  [[nodiscard]] bool holds_at(const std::byte* bytes) const {
    Word word;
    std::memcpy(&word, bytes, sizeof word);
    return (word & magnitude) > largest;
  }
};

template <typename Word>
bool has_nan(const std::byte* floats, std::size_t count, NanTest<Word> test) {
  using Vector [[gnu::vector_size(16)]] = Word;
  constexpr std::size_t kStep = 4 * sizeof(Vector);
  const auto nans_at = [&](std::size_t offset) {
    Vector words;
    std::memcpy(&words, floats + offset, sizeof words);
    return (words & test.magnitude) > test.largest;
  };

  const std::size_t end = count * sizeof(Word);
  std::size_t at = 0;
  decltype(nans_at(0)) found{};
  for (; at + kStep <= end; at += kStep) {
    found |= (nans_at(at) | nans_at(at + 16)) | (nans_at(at + 32) | nans_at(at + 48));
  }
  std::array<std::uint64_t, 2> halves{};
  std::memcpy(halves.data(), &found, sizeof halves);
  bool is_found = (halves[0] | halves[1]) != 0;
  for (; at < end; at += sizeof(Word)) {
    is_found |= test.holds_at(floats + at);
  }
  return is_found;
}

template <typename Word>
std::optional<ByteRange> search_floats(std::span<const std::byte> bytes, std::uint64_t offset,
                                       Encoding encoding, NanTest<Word> test) {
  constexpr std::size_t kWidth = sizeof(Word);
  const std::size_t stride = encoding.block_bytes == 0 ? kWidth : encoding.block_bytes;
  std::size_t begin = bytes.size();
  std::size_t end = 0;
  for (std::size_t i = 0; i < encoding.count; ++i) {
    std::size_t at = (encoding.offset + i * kWidth + stride - offset % stride) % stride;
    if (at >= bytes.size() ||
        (stride == kWidth && !has_nan(&bytes[at], (bytes.size() - at) / kWidth, test))) {
      continue;
    }
    for (; at + kWidth <= bytes.size(); at += stride) {
      if (test.holds_at(&bytes[at])) {
        begin = std::min(begin, at);
        end = std::max(end, at + kWidth);
      }
    }
  }
  return begin < end ? std::optional(ByteRange{begin, end - begin}) : std::nullopt;
}

}  // namespace

std::size_t width_of(FloatType type) {
  constexpr std::array<std::size_t, 7> kWidths{0, 1, 1, 1, 2, 2, 4};
  return kWidths.at(static_cast<std::size_t>(type));
}

// The words are signed where they can be, since SSE2 compares only those.
std::optional<ByteRange> find_nans(std::span<const std::byte> bytes, std::uint64_t offset,
                                   Encoding encoding) {
  switch (encoding.type) {
    case FloatType::f8_e4m3:  // It has no infinity.
      return search_floats<std::int8_t>(bytes, offset, encoding, {0x7F, 0x7E});
    case FloatType::f8_e5m2:
      return search_floats<std::int8_t>(bytes, offset, encoding, {0x7F, 0x7C});
    case FloatType::f8_e8m0:  // It has no sign.
      return search_floats<std::uint8_t>(bytes, offset, encoding, {0xFF, 0xFE});
    case FloatType::f16:
      return search_floats<std::int16_t>(bytes, offset, encoding, {0x7FFF, 0x7C00});
    case FloatType::bf16:
      return search_floats<std::int16_t>(bytes, offset, encoding, {0x7FFF, 0x7F80});
    case FloatType::f32:
      return search_floats<std::int32_t>(bytes, offset, encoding, {0x7FFFFFFF, 0x7F800000});
    case FloatType::none:
      break;
  }
  return std::nullopt;
}

}  // namespace blobcheck::formats
