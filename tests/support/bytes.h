#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <string_view>

#include "domain/digest.h"

namespace blobcheck::test {

// Gives the same values for a seed on every machine, which the standard distributions do not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t number() { return engine_(); }
  std::uint64_t below(std::uint64_t limit) { return number() % limit; }
  std::uint64_t between(std::uint64_t least, std::uint64_t most) {
    return least + below(most - least + 1);
  }
  std::string bytes(std::size_t count);
  ChainValue chain();

 private:
  std::mt19937_64 engine_;
};

// Straight from libcrypto's EVP, with none of our hashing in between.
Digest reference_digest(std::string_view bytes, Algorithm algorithm = Algorithm::sha256);

std::string with_bit_flipped(std::string bytes, std::size_t offset, std::uint64_t bit = 0);
std::string with_zeros(std::string bytes, std::size_t offset, std::size_t length);

inline std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace blobcheck::test
