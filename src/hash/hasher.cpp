#include "hash/hasher.h"

#include <openssl/md5.h>
#include <openssl/sha.h>

#include <array>
#include <string>

namespace blobcheck::hash {

// libcrypto's older interface, which cannot fail. EVP would read the host's openssl.cnf and load
// the modules that it names, which a static program cannot do.
union Hasher::Context {
  MD5_CTX md5;
  SHA_CTX sha1;
  SHA256_CTX sha256;
  SHA512_CTX sha512;
};

Hasher::Hasher(Algorithm algorithm, std::uint64_t length)
    : algorithm_(algorithm), context_(new Context, [](const Context* context) { delete context; }) {
  if (algorithm == Algorithm::git_sha1) {
    SHA1_Init(&context_->sha1);
    const std::string header = "blob " + std::to_string(length) + '\0';
    update(std::as_bytes(std::span(header)));
  } else if (algorithm == Algorithm::sha1) {
    SHA1_Init(&context_->sha1);
  } else if (algorithm == Algorithm::md5) {
    MD5_Init(&context_->md5);
  } else if (algorithm == Algorithm::sha512) {
    SHA512_Init(&context_->sha512);
  } else {
    SHA256_Init(&context_->sha256);
  }
}

void Hasher::update(std::span<const std::byte> bytes) {
  if (algorithm_ == Algorithm::git_sha1 || algorithm_ == Algorithm::sha1) {
    SHA1_Update(&context_->sha1, bytes.data(), bytes.size());
  } else if (algorithm_ == Algorithm::md5) {
    MD5_Update(&context_->md5, bytes.data(), bytes.size());
  } else if (algorithm_ == Algorithm::sha512) {
    SHA512_Update(&context_->sha512, bytes.data(), bytes.size());
  } else {
    SHA256_Update(&context_->sha256, bytes.data(), bytes.size());
  }
}

Digest Hasher::finish() {
  std::array<unsigned char, SHA512_DIGEST_LENGTH> bytes{};
  std::size_t length = bytes.size();
  if (algorithm_ == Algorithm::git_sha1 || algorithm_ == Algorithm::sha1) {
    SHA1_Final(bytes.data(), &context_->sha1);
    length = SHA_DIGEST_LENGTH;
  } else if (algorithm_ == Algorithm::md5) {
    MD5_Final(bytes.data(), &context_->md5);
    length = MD5_DIGEST_LENGTH;
  } else if (algorithm_ == Algorithm::sha512) {
    SHA512_Final(bytes.data(), &context_->sha512);
  } else {
    SHA256_Final(bytes.data(), &context_->sha256);
    length = SHA256_DIGEST_LENGTH;
  }
  return Digest::from_bytes(algorithm_, std::span(bytes).first(length));
}

Digest digest_of(Algorithm algorithm, std::string_view bytes) {
  Hasher hasher(algorithm, bytes.size());
  hasher.update(std::as_bytes(std::span(bytes)));
  return hasher.finish();
}

}  // namespace blobcheck::hash
