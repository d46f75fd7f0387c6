#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "domain/digest.h"

namespace blobcheck::state {

constexpr std::string_view kCheckpointsKind = "checkpoints";

// SHA-256's chaining value at each multiple of `stride` inside a blob, the first at `stride`.
// These are hints: no verdict rests on them.
struct Checkpoints {
  std::uint64_t stride = 0;
  std::vector<ChainValue> values;
};

constexpr std::string_view kKeptCheckpointsEnding = ".checkpoints";

// Among a store's protection.
inline std::string name_of_kept_checkpoints(const Digest& digest) {
  return digest.file_name().append(kKeptCheckpointsEnding);
}

// Whether this is exactly what Digest::file_name gives, as for checkpoints and a repair's copies.
bool is_digest_name(std::string_view name);

std::string encode(const Checkpoints& checkpoints);
Checkpoints decode_checkpoints(std::string_view file);

}  // namespace blobcheck::state
