#include "hash/rate.h"

#include <algorithm>
#include <chrono>

#include "base/units.h"

namespace blobcheck::hash {

double sample_rate(const Kernel& kernel) {
  constexpr std::size_t kSampleBytes = 64 * kKiB;
  alignas(kBlockBytes) const std::array<std::byte, 4 * kKiB> bytes{};
  std::array<ChainValue, kMaxLanes> chains{};
  std::array<Lane, kMaxLanes> lanes{};
  for (std::size_t lane = 0; lane < kernel.lanes; ++lane) {
    lanes[lane] = {&chains[lane], bytes.data()};
  }

  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  std::size_t hashed = 0;
  for (; hashed < kSampleBytes; hashed += kernel.lanes * bytes.size()) {
    kernel.compress(std::span(lanes).first(kernel.lanes), bytes.size() / kBlockBytes);
  }
  const std::chrono::duration<double> time = std::max(Clock::now() - start, Clock::duration(1));
  return static_cast<double>(hashed) / time.count();
}

}  // namespace blobcheck::hash
