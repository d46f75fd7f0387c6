#include "engine/zeros.h"

#include <algorithm>
#include <cstring>

namespace blobcheck::engine {

bool is_all_zero(std::span<const std::byte> bytes) {
  return bytes.empty() || (bytes[0] == std::byte{0} &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

void scan_for_zeros(ZeroMap& map, std::span<const std::byte> bytes, std::uint64_t offset,
                    std::size_t most_runs) {
  for (std::size_t at = 0; at < bytes.size(); at += kZeroBlockBytes) {
    const ByteRange block{offset + at, std::min(kZeroBlockBytes, bytes.size() - at)};
    if (!is_all_zero(bytes.subspan(at, block.length))) {
      map.all_zero = false;
      continue;
    }
    if (block.offset > 0 && map.last_run_end == block.offset) {
      if (map.runs_omitted == 0 && !map.runs.empty()) {
        map.runs.back().length += block.length;
      }
    } else if (block.length < kZeroBlockBytes) {
      continue;  // A short last block may end a run, but is none by itself.
    } else if (map.runs.size() < most_runs) {
      map.runs.push_back(block);
    } else {
      ++map.runs_omitted;
    }
    map.last_run_end = block.end();
  }
}

}  // namespace blobcheck::engine
