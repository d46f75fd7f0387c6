// Preloaded, it stands for a libcrypto or a CPU that computes SHA-256 wrongly.

#include <cstddef>

extern "C" int SHA256_Update(void* /*context*/, const void* /*bytes*/, std::size_t /*count*/) {
  return 1;
}
