#include "hash/choice.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "hash/known_answer.h"
#include "hash/rate.h"

namespace blobcheck::hash {
namespace {

// How many times as fast as the holder the challenger is.
double race(const Kernel& challenger, const Kernel& holder, const RateSampler& sample) {
  // The first rounds may find the code not yet paged in, and the wide vector units asleep.
  constexpr int kRounds = 6;
  double challengers_best = 0;
  double holders_best = 0;
  for (int round = 0; round < kRounds; ++round) {
    holders_best = std::max(holders_best, sample(holder));
    challengers_best = std::max(challengers_best, sample(challenger));
  }
  return challengers_best / holders_best;
}

// More lanes cost smaller reads and mappings, so a tie is a loss.
constexpr double kMargin = 1.05;

}  // namespace

const Kernel* choose_kernel(std::span<const Kernel> kernels, const RateSampler& sample) {
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const Kernel& kernel = kernels[i];
    if (gives_known_answer(kernel)) {
      const Kernel* const holder =
          kernel.must_win_race ? choose_kernel(kernels.subspan(i + 1), sample) : nullptr;
      return holder == nullptr || race(kernel, *holder, sample) > kMargin ? &kernel : holder;
    }
  }
  return nullptr;
}

const Kernel& preferred_kernel() {
  static const Kernel* const kChosen = choose_kernel(available_kernels(), sample_rate);
  if (kChosen == nullptr) {
    throw std::runtime_error(
        "SHA-256 gives wrong answers here, so nothing can be checked: "
        "suspect libcrypto or the CPU");
  }
  return *kChosen;
}

std::optional<WideKernel> choose_wide_kernel(std::span<const Kernel> kernels, const Kernel& usual,
                                             const RateSampler& sample) {
  const Kernel& widest = *std::ranges::max_element(kernels, {}, &Kernel::lanes);
  if (widest.lanes <= usual.lanes || !gives_known_answer(widest)) {
    return std::nullopt;
  }
  // It takes as long however few of its lanes are in use.
  const auto lanes = static_cast<double>(widest.lanes);
  const double fewest = std::ceil(lanes * kMargin / race(widest, usual, sample));
  if (fewest >= lanes) {
    return std::nullopt;
  }
  return WideKernel{&widest, std::max(static_cast<std::size_t>(fewest), usual.lanes + 1)};
}

std::optional<WideKernel> preferred_wide_kernel() {
  static const auto kChosen =
      choose_wide_kernel(available_kernels(), preferred_kernel(), sample_rate);
  return kChosen;
}

}  // namespace blobcheck::hash
