#include "engine/zeros.h"

#include <algorithm>
#include <cstring>

namespace blobcheck::engine {
namespace {

void add_block(ZeroMap& map, ByteRange block, bool is_zero, std::size_t most_runs) {
  if (!is_zero) {
    map.all_zero = false;
    return;
  }
  if (block.offset > 0 && map.last_run_end == block.offset) {
    if (map.runs_omitted == 0 && !map.runs.empty()) {
      map.runs.back().length += block.length;
    }
  } else if (block.length < kZeroBlockBytes) {
    return;  // A short last block may end a run, but is none by itself.
  } else if (map.runs.size() < most_runs) {
    map.runs.push_back(block);
  } else {
    ++map.runs_omitted;
  }
  map.last_run_end = block.end();
}

}  // namespace

void scan_for_zeros(ZeroMap& map, std::span<const std::byte> bytes, std::uint64_t offset,
                    std::size_t most_runs) {
  for (std::size_t at = 0; at < bytes.size(); at += kZeroBlockBytes) {
    const ByteRange block{offset + at, std::min(kZeroBlockBytes, bytes.size() - at)};
    add_block(map, block, is_all_zero(bytes.subspan(at, block.length)), most_runs);
  }
}

ZeroBlocks::ZeroBlocks(std::uint64_t size, std::uint64_t stride)
    : stride_(stride), segments_(size / stride + 1) {}

void ZeroBlocks::note(std::span<const std::byte> bytes, std::uint64_t offset) {
  std::vector<bool>& blocks = segments_[offset / stride_];
  for (std::size_t at = 0; at < bytes.size(); at += kZeroBlockBytes) {
    if (is_all_zero(bytes.subspan(at, std::min(kZeroBlockBytes, bytes.size() - at)))) {
      blocks.resize(stride_ / kZeroBlockBytes);
      blocks[(offset + at) % stride_ / kZeroBlockBytes] = true;
    }
  }
}

void ZeroBlocks::add_to(ZeroMap& map, ByteRange range, std::size_t most_runs) const {
  for (std::uint64_t at = range.offset; at < range.end();) {
    const std::vector<bool>& blocks = segments_[at / stride_];
    const std::uint64_t step = blocks.empty() ? stride_ - at % stride_ : kZeroBlockBytes;
    add_block(map, {at, std::min(step, range.end() - at)},
              !blocks.empty() && blocks[at % stride_ / kZeroBlockBytes], most_runs);
    at += step;
  }
}

}  // namespace blobcheck::engine
