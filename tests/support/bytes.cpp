#include "support/bytes.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

namespace blobcheck::test {

std::string Random::bytes(std::size_t count) {
  std::string text(count + sizeof(std::uint64_t), '\0');
  for (std::size_t at = 0; at < count; at += sizeof(std::uint64_t)) {
    const std::uint64_t word = number();
    std::memcpy(&text[at], &word, sizeof word);
  }
  text.resize(count);
  return text;
}

ChainValue Random::chain() {
  ChainValue value{};
  for (std::uint32_t& word : value) {
    word = static_cast<std::uint32_t>(number());
  }
  return value;
}

Digest reference_digest(std::string_view bytes, Algorithm algorithm) {
  std::string message(bytes);
  const EVP_MD* method = algorithm == Algorithm::sha512 ? EVP_sha512() : EVP_sha256();
  if (algorithm == Algorithm::git_sha1) {
    method = EVP_sha1();
    message.insert(0, "blob " + std::to_string(bytes.size()) + '\0');
  }
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned length = 0;
  if (EVP_Digest(message.data(), message.size(), digest.data(), &length, method, nullptr) != 1) {
    throw std::runtime_error("libcrypto cannot hash");
  }
  return Digest::from_bytes(algorithm, std::span(digest).first(length));
}

std::string with_bit_flipped(std::string bytes, std::size_t offset, std::uint64_t bit) {
  bytes.at(offset) = static_cast<char>(static_cast<unsigned char>(bytes.at(offset)) ^ (1U << bit));
  return bytes;
}

std::string with_zeros(std::string bytes, std::size_t offset, std::size_t length) {
  return bytes.replace(offset, length, std::min(length, bytes.size() - offset), '\0');
}

}  // namespace blobcheck::test
