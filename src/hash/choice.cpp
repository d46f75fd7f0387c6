#include "hash/choice.h"

#include <algorithm>
#include <stdexcept>

#include "hash/known_answer.h"
#include "hash/rate.h"

namespace blobcheck::hash {
namespace {

bool wins_race(const Kernel& challenger, const Kernel& holder, const RateSampler& sample) {
  // The first rounds may find the code not yet paged in, and the wide vector units asleep.
  constexpr int kRounds = 6;
  // More lanes cost smaller reads, so a tie is a loss.
  constexpr double kMargin = 1.05;
  double challengers_best = 0;
  double holders_best = 0;
  for (int round = 0; round < kRounds; ++round) {
    holders_best = std::max(holders_best, sample(holder));
    challengers_best = std::max(challengers_best, sample(challenger));
  }
  return challengers_best > kMargin * holders_best;
}

}  // namespace

const Kernel* choose_kernel(std::span<const Kernel> kernels, const RateSampler& sample) {
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const Kernel& kernel = kernels[i];
    if (gives_known_answer(kernel)) {
      const Kernel* const holder =
          kernel.must_win_race ? choose_kernel(kernels.subspan(i + 1), sample) : nullptr;
      return holder == nullptr || wins_race(kernel, *holder, sample) ? &kernel : holder;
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

}  // namespace blobcheck::hash
