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

}  // namespace
}  // namespace blobcheck
