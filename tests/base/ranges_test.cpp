#include "base/ranges.h"

#include "support/testing.h"

namespace blobcheck {
namespace {

TEST_CASE("ranges are sorted, and joined just where they overlap, touch or lie within the gap") {
  const Ranges ranges{{21, 4}, {0, 10}, {2, 3}, {10, 5}, {18, 0}};
  CHECK(joined(ranges) == Ranges{{0, 15}, {21, 4}});
  CHECK(joined(ranges, 5) == Ranges{{0, 15}, {21, 4}});
  CHECK(joined(ranges, 6) == Ranges{{0, 25}});
}

TEST_CASE("ranges have in common, and overlap in, just the bytes that both hold") {
  const Ranges ranges{{0, 10}, {20, 10}};
  CHECK(common(ranges, {{5, 20}}) == Ranges{{5, 5}, {20, 5}});
  CHECK(common(ranges, {{10, 10}}).empty());
  CHECK(overlaps(ranges, {9, 1}));
  CHECK(overlaps(ranges, {10, 11}));
  CHECK_FALSE(overlaps(ranges, {10, 10}));
  CHECK_FALSE(overlaps(ranges, {30, 5}));
}

}  // namespace
}  // namespace blobcheck
