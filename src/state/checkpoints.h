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

std::string encode(const Checkpoints& checkpoints);
Checkpoints decode_checkpoints(std::string_view file);

}  // namespace blobcheck::state
