#include "domain/digest.h"

namespace blobcheck {
namespace {

struct AlgorithmFacts {
  std::string_view name;
  std::size_t hex_digits;
};

constexpr std::array<AlgorithmFacts, 5> kAlgorithms{
    {{"sha256", 64}, {"sha512", 128}, {"git-sha1", 40}, {"md5", 32}, {"sha1", 40}}};

// A table, since random digits defeat the branch predictor and a store may have 100,000 names.
constexpr auto kLowerHexDigit = [] {
  std::array<char, 256> table{};
  for (const char digit : std::string_view("0123456789abcdef")) {
    table[static_cast<unsigned char>(digit)] = digit;
  }
  for (const char digit : std::string_view("ABCDEF")) {
    table[static_cast<unsigned char>(digit)] = static_cast<char>(digit - 'A' + 'a');
  }
  return table;
}();

}  // namespace

std::string_view name_of(Algorithm algorithm) {
  return kAlgorithms.at(static_cast<std::size_t>(algorithm)).name;
}

std::optional<Digest> Digest::from_hex(Algorithm algorithm, std::string_view hex) {
  if (hex.size() != kAlgorithms.at(static_cast<std::size_t>(algorithm)).hex_digits) {
    return std::nullopt;
  }
  Digest digest{algorithm, std::string(hex)};
  for (char& digit : digest.hex) {
    digit = kLowerHexDigit[static_cast<unsigned char>(digit)];
    if (digit == '\0') {
      return std::nullopt;
    }
  }
  return digest;
}

Digest Digest::from_bytes(Algorithm algorithm, std::span<const unsigned char> bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  Digest digest{algorithm, std::string(bytes.size() * 2, '0')};
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    digest.hex[2 * i] = kDigits[bytes[i] >> 4U];
    digest.hex[2 * i + 1] = kDigits[bytes[i] & 0xfU];
  }
  return digest;
}

Digest Digest::from_chain(const ChainValue& last) {
  std::array<unsigned char, 32> bytes{};
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<unsigned char>(last[i / 4] >> (24 - 8 * (i % 4)));
  }
  return from_bytes(Algorithm::sha256, bytes);
}

std::optional<Digest> Digest::parse(std::string_view text) {
  const std::size_t colon = text.find(':');
  for (std::size_t i = 0; colon != std::string_view::npos && i < kAlgorithms.size(); ++i) {
    if (text.substr(0, colon) == kAlgorithms[i].name) {
      return from_hex(static_cast<Algorithm>(i), text.substr(colon + 1));
    }
  }
  return std::nullopt;
}

std::optional<Digest> Digest::parse_blob_name(std::string_view text) {
  auto digest = parse(text);
  if (digest && (digest->algorithm == Algorithm::md5 || digest->algorithm == Algorithm::sha1)) {
    return std::nullopt;
  }
  return digest;
}

std::string Digest::text() const {
  return std::string(name_of(algorithm)) + ':' + hex;
}

std::string Digest::file_name() const {
  return std::string(name_of(algorithm)) + '-' + hex;
}

}  // namespace blobcheck
