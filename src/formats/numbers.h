#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <utility>

// Reading the numbers in a header, and arithmetic on them that cannot wrap around.
namespace blobcheck::formats {

// No file is this long. Sums and products stop here.
constexpr std::uint64_t kEndless = std::numeric_limits<std::int64_t>::max();

constexpr std::uint64_t capped_sum(std::uint64_t a, std::uint64_t b) {
  return a >= kEndless || b >= kEndless - a ? kEndless : a + b;
}

constexpr std::uint64_t capped_product(std::uint64_t a, std::uint64_t b) {
  return b != 0 && a > kEndless / b ? kEndless : a * b;
}

constexpr std::uint64_t rounded_up(std::uint64_t value, std::uint64_t multiple) {
  return capped_sum(value, (multiple - value % multiple) % multiple);
}

// Compilers make one load of this.
template <bool kIsBigEndian, std::size_t... kIndex>
std::uint64_t assembled(const char* bytes, std::index_sequence<kIndex...> /*indices*/) {
  return (... | (std::uint64_t{static_cast<unsigned char>(bytes[kIndex])}
                 << (8 * (kIsBigEndian ? sizeof...(kIndex) - 1 - kIndex : kIndex))));
}

// The text has kWidth bytes at `offset`.
template <std::size_t kWidth>
std::uint64_t little_endian(std::string_view text, std::size_t offset = 0) {
  return assembled<false>(&text[offset], std::make_index_sequence<kWidth>());
}

template <std::size_t kWidth>
std::uint64_t big_endian(std::string_view text) {
  return assembled<true>(text.data(), std::make_index_sequence<kWidth>());
}

}  // namespace blobcheck::formats
