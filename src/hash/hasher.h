#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "domain/digest.h"

namespace blobcheck::hash {

// One stream of any algorithm, from its first byte to its last.
class Hasher {
 public:
  // Git's SHA-1 covers the length too, so it must be known first.
  Hasher(Algorithm algorithm, std::uint64_t length);

  void update(std::span<const std::byte> bytes);
  Digest finish();

 private:
  union Context;

  Algorithm algorithm_;
  std::unique_ptr<Context, void (*)(const Context*)> context_;
};

Digest digest_of(Algorithm algorithm, std::string_view bytes);

}  // namespace blobcheck::hash
