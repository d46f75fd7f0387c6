#include "hash/hasher.h"

#include <openssl/evp.h>

#include <stdexcept>
#include <string>

#include "hash/sha256.h"

namespace blobcheck::hash {
namespace {

const EVP_MD* method_for(Algorithm algorithm) {
  if (algorithm == Algorithm::git_sha1) {
    return EVP_sha1();
  }
  return algorithm == Algorithm::sha512 ? EVP_sha512() : EVP_sha256();
}

void require_success(int status, Algorithm algorithm) {
  if (status != 1) {
    throw std::runtime_error("libcrypto cannot compute " + std::string(name_of(algorithm)));
  }
}

}  // namespace

Hasher::Hasher(Algorithm algorithm, std::uint64_t length)
    : algorithm_(algorithm), context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  require_success(context_ ? EVP_DigestInit_ex(context_.get(), method_for(algorithm), nullptr) : 0,
                  algorithm);
  if (algorithm == Algorithm::git_sha1) {
    const std::string header = "blob " + std::to_string(length) + '\0';
    update(std::as_bytes(std::span(header)));
  }
}

void Hasher::update(std::span<const std::byte> bytes) {
  require_success(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()), algorithm_);
}

Digest Hasher::finish() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  unsigned length = 0;
  require_success(EVP_DigestFinal_ex(context_.get(), bytes.data(), &length), algorithm_);
  return Digest::from_bytes(algorithm_, std::span(bytes).first(length));
}

Digest digest_of(Algorithm algorithm, std::string_view bytes) {
  if (algorithm == Algorithm::sha256) {
    return sha256(bytes);  // Spares most runs the milliseconds that EVP takes to start.
  }
  Hasher hasher(algorithm, bytes.size());
  hasher.update(std::as_bytes(std::span(bytes)));
  return hasher.finish();
}

}  // namespace blobcheck::hash
