#include "base/ranges.h"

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

Ranges without(const Ranges& ranges, const Ranges& removed) {
  Ranges result;
  auto cut = removed.begin();
  for (const ByteRange& range : ranges) {
    std::uint64_t start = range.offset;
    while (start < range.end()) {
      cut = std::find_if(cut, removed.end(), [&](const ByteRange& r) { return r.end() > start; });
      const bool is_cut = cut != removed.end() && cut->offset < range.end();
      const std::uint64_t end = is_cut ? cut->offset : range.end();
      if (start < end) {
        result.push_back({start, end - start});
      }
      start = is_cut ? cut->end() : end;
    }
  }
  return result;
}

Ranges common(const Ranges& ranges, const Ranges& others) {
  return without(ranges, without(ranges, others));
}

bool overlaps(const Ranges& ranges, ByteRange range) {
  const auto next = std::ranges::upper_bound(ranges, range.offset, {}, &ByteRange::end);
  return next != ranges.end() && next->offset < range.end();
}

std::uint64_t total_length(const Ranges& ranges) {
  std::uint64_t total = 0;
  for (const ByteRange& range : ranges) {
    total += range.length;
  }
  return total;
}

}  // namespace blobcheck
