#include "engine/zeros.h"

#include "support/bytes.h"
#include "support/testing.h"

namespace blobcheck::engine {
namespace {

ZeroMap zeros_in(const std::string& bytes, std::size_t most_runs = 1000) {
  ZeroMap map;
  scan_for_zeros(map, test::bytes_of(bytes), 0, most_runs);
  return map;
}

TEST_CASE("the runs are just the blocks of zeros, joined, however the scan is cut") {
  test::Random random(61);
  for (int round = 0; round < 100; ++round) {
    std::string bytes(random.between(1, 16) * kZeroBlockBytes, '\0');
    Ranges blocks;
    for (std::size_t at = 0; at < bytes.size(); at += kZeroBlockBytes) {
      if (random.below(2) == 0) {
        blocks.push_back({at, kZeroBlockBytes});
      } else {
        bytes[at + random.below(3) * (kZeroBlockBytes - 1) / 2] = 1;
      }
    }
    ZeroMap map;
    const std::size_t step = random.between(1, 5) * kZeroBlockBytes;
    for (std::size_t at = 0; at < bytes.size(); at += step) {
      scan_for_zeros(map, test::bytes_of(std::string_view(bytes).substr(at, step)), at, 1000);
    }
    CHECK(map.runs == joined(blocks));
    CHECK(map.all_zero == (total_length(blocks) == bytes.size()));
  }
}

TEST_CASE("zeros that fill no aligned block are no run") {
  CHECK(zeros_in(test::with_zeros(std::string(8192, 'x'), 1, 8190)).runs.empty());
}

TEST_CASE("a short last block of zeros ends a run, and starts none") {
  const std::string bytes(8192 + 10, 'x');
  CHECK(zeros_in(test::with_zeros(bytes, 4096, 4106)).runs == Ranges{{4096, 4106}});
  CHECK(zeros_in(test::with_zeros(bytes, 8192, 10)).runs.empty());
}

TEST_CASE("runs past the limit are counted, and do not lengthen the last that is listed") {
  const std::string run = std::string(8192, '\0') + std::string(4096, 'x');
  const ZeroMap map = zeros_in(run + run + run, 1);
  CHECK(map.runs == Ranges{{0, 8192}});
  CHECK(map.runs_omitted == 2);
}

}  // namespace
}  // namespace blobcheck::engine
