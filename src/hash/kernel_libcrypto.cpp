#include <openssl/sha.h>

#include <algorithm>

#include "hash/instruction_sets.h"

namespace blobcheck::hash {

// EVP cannot start from a given chaining value, so this uses libcrypto's older interface.
void compress_libcrypto(std::span<const Lane> streams, std::size_t blocks) {
  for (const Lane& stream : streams) {
    SHA256_CTX context;
    SHA256_Init(&context);
    std::copy(stream.chain->begin(), stream.chain->end(), std::begin(context.h));
    SHA256_Update(&context, stream.data, blocks * kBlockBytes);
    std::copy(std::begin(context.h), std::end(context.h), stream.chain->begin());
  }
}

}  // namespace blobcheck::hash
