#include "parity/plan.h"

#include "base/units.h"
#include "parity/in_memory.h"
#include "support/bytes.h"
#include "support/testing.h"

namespace blobcheck::parity {

TEST_CASE("every plan has the parity asked for, little more, and a header that reads back") {
  test::Random random(1);
  for (int round = 0; round < 2000; ++round) {
    const std::uint64_t size = random.between(1, std::uint64_t{1} << random.between(1, 44));
    const double percent = static_cast<double>(random.between(4, round % 2 == 0 ? 50 : 1000)) / 10;
    INFO(size, " bytes at ", percent);
    const Plan plan = plan_for(size, percent);
    const double asked = static_cast<double>(size) * percent / 100;
    REQUIRE(static_cast<double>(plan.parity_bytes()) >= asked);
    REQUIRE(plan.parity_bytes() <=
            static_cast<std::uint64_t>(asked) + (plan.stripes + 1) * kSliceBytes);
    REQUIRE(plan.longest_hole() >= std::min(size, kSliceBytes));
    REQUIRE((decode_header(encode_header(plan, kSomeDigest), kSomeDigest) == plan));
  }
}

TEST_CASE("a percent out of bounds is taken for the nearest bound") {
  CHECK((plan_for(kGiB, 0) == plan_for(kGiB, kLeastPercent)));
  CHECK((plan_for(kGiB, 1e30) == plan_for(kGiB, kMostPercent)));
}

TEST_CASE("2% of 64 MiB takes under 2.9% on disk, and repairs a hole of 1%") {
  const Plan plan = plan_for(64 * kMiB + 11, 2);
  CHECK(plan.file_size() < plan.blob_size * 29 / 1000);
  CHECK(plan.longest_hole() > plan.blob_size / 100);
}

TEST_CASE("2% of 1 GiB repairs a hole of 15 MiB, and 50 scattered sectors 98 times in 100") {
  const Plan plan = plan_for(kGiB, 2);
  CHECK(plan.longest_hole() >= 15 * kMiB);

  test::Random random(2);
  int repaired = 0;
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::uint32_t> hits(plan.stripes);
    for (int sector = 0; sector < 50; ++sector) {
      ++hits[random.below(kGiB) / kSliceBytes % plan.stripes];
    }
    repaired += std::ranges::max(hits) <= plan.parity_slices ? 1 : 0;
  }
  CHECK(repaired >= 1960);
}

}  // namespace blobcheck::parity
