#include "model/ranges.h"

#include <algorithm>

namespace blobcheck {

Ranges joined(Ranges ranges, std::uint64_t gap) {
  std::sort(ranges.begin(), ranges.end(),
            [](const ByteRange& a, const ByteRange& b) { return a.offset < b.offset; });
  Ranges result;
  for (const ByteRange& range : ranges) {
    if (range.length == 0) {
      continue;
    }
    if (!result.empty() && range.offset <= result.back().end() + gap) {
      result.back().length = std::max(result.back().end(), range.end()) - result.back().offset;
    } else {
      result.push_back(range);
    }
  }
  return result;
}

std::uint64_t total_length(const Ranges& ranges) {
  std::uint64_t total = 0;
  for (const ByteRange& range : ranges) {
    total += range.length;
  }
  return total;
}

}  // namespace blobcheck
