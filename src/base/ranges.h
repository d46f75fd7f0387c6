#pragma once

#include <cstdint>
#include <vector>

namespace blobcheck {

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t length = 0;

  [[nodiscard]] std::uint64_t end() const { return offset + length; }
  bool operator==(const ByteRange&) const = default;
};

using Ranges = std::vector<ByteRange>;

// Sorted, with ranges that overlap or lie at most `gap` apart made one.
Ranges joined(Ranges ranges, std::uint64_t gap = 0);

// The parts of `ranges` that are not in `removed`. Both are sorted and apart.
Ranges without(const Ranges& ranges, const Ranges& removed);

// The parts of `ranges` that are in `others` too. Both are sorted and apart.
Ranges common(const Ranges& ranges, const Ranges& others);

// `ranges` are sorted and apart.
bool overlaps(const Ranges& ranges, ByteRange range);

std::uint64_t total_length(const Ranges& ranges);

}  // namespace blobcheck
