#include "repair/damage_scan.h"

#include <algorithm>

#include "base/units.h"
#include "domain/failure.h"
#include "support/bytes.h"
#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::repair {
namespace {

constexpr std::uint64_t kPlannedSize = 16 * kMiB;
constexpr ByteRange kNoTail{kPlannedSize, 0};
constexpr ByteRange kSecondSegment{4 * kMiB, 4 * kMiB};

TEST_CASE("a file is scanned only while its path still leads to it" * needs_posix()) {
  test::Rig rig;
  const test::Scratch scratch;
  scratch.write("source", "judged");
  const platform::File judged = platform::File::open_to_read(scratch.path("source"));
  engine::Engine engine(scratch.path(), rig.begin_run());
  CHECK_NOTHROW(scan_for_damage(judged, 6, engine));
  scratch.remove("source");
  scratch.write("source", "secret");
  CHECK_THROWS_AS(scan_for_damage(judged, 6, engine), Failure);
}

TEST_CASE("a run of zeros is fetched with a block on either side, as far as the blob goes") {
  const Ranges zeros{{0, 4096}, {kMiB, 4096}, {kPlannedSize - 4096, 4096}};
  CHECK(plan_patch({zeros, {}, kNoTail}, {}, kPlannedSize) ==
        Ranges{{0, 8192}, {kMiB - 4096, 12288}, {kPlannedSize - 8192, 8192}});
}

TEST_CASE("bad sectors and a missing tail are fetched exactly, and joined only when near") {
  const Ranges sectors{{0, 4096}, {68 * kKiB, 4096}, {140 * kKiB, 4096}};
  CHECK(plan_patch({{}, sectors, {kPlannedSize - 7, 7}}, {}, kPlannedSize) ==
        Ranges{{0, 72 * kKiB}, {140 * kKiB, 4096}, {kPlannedSize - 7, 7}});
}

TEST_CASE("a bad segment is fetched whole, and zeros in an intact segment not at all") {
  CHECK(plan_patch({{{kMiB, kMiB}}, {}, kNoTail}, {kSecondSegment}, kPlannedSize) ==
        Ranges{kSecondSegment});
}

TEST_CASE("of a bad segment with a hole in it, only the hole is fetched") {
  CHECK(plan_patch({{{4 * kMiB, 4096}}, {}, kNoTail}, {kSecondSegment}, kPlannedSize) ==
        Ranges{{4 * kMiB, 8192}});
}

TEST_CASE("damage that nothing locates gives an empty plan") {
  CHECK(plan_patch({{}, {}, kNoTail}, {}, kPlannedSize).empty());
}

TEST_CASE("thousands of holes are all fetched, in at most 512 requests") {
  test::Random random(1);
  Ranges zeros;
  for (std::uint64_t offset = 0; zeros.size() < 5000; offset += random.between(2, 200) * 4096) {
    zeros.push_back({offset, 4096});
  }
  const std::uint64_t size = zeros.back().end();
  const Ranges plan = plan_patch({zeros, {}, {size, 0}}, {}, size);
  CHECK(plan.size() <= 512);
  CHECK(without(zeros, plan).empty());
}

TEST_CASE("`without` leaves just the bytes that are in the first ranges and not in the second") {
  test::Random random(2);
  const auto some_ranges = [&] {
    Ranges ranges(random.below(6));
    std::generate(ranges.begin(), ranges.end(), [&] {
      return ByteRange{random.below(50), random.below(14)};
    });
    return joined(ranges);
  };
  const auto holds = [](const Ranges& ranges, std::uint64_t at) {
    return std::any_of(ranges.begin(), ranges.end(), [&](const ByteRange& range) {
      return range.offset <= at && at < range.end();
    });
  };
  for (int round = 0; round < 500; ++round) {
    const Ranges ranges = some_ranges();
    const Ranges removed = some_ranges();
    Ranges bytes;
    for (std::uint64_t at = 0; at < 64; ++at) {
      if (holds(ranges, at) && !holds(removed, at)) {
        bytes.push_back({at, 1});
      }
    }
    REQUIRE(without(ranges, removed) == joined(bytes));
  }
}

}  // namespace
}  // namespace blobcheck::repair
