#pragma once

#include <functional>
#include <optional>
#include <span>

#include "hash/kernel.h"

namespace blobcheck::hash {

using RateSampler = std::function<double(const Kernel&)>;

// The first that gives the known answer and, if it must, wins a race against the choice among
// those after it. No kernel is run that could not be chosen. Null if all are wrong.
const Kernel* choose_kernel(std::span<const Kernel> kernels, const RateSampler& sample);

// The choice among the available kernels, made once. Throws std::runtime_error if there is none.
const Kernel& preferred_kernel();

// A kernel that is faster than the usual one, but only with enough streams at once.
struct WideKernel {
  const Kernel* kernel = nullptr;
  std::size_t fewest_streams = 0;
};

// The one with the most lanes, if it gives the known answer and clearly wins a race against
// `usual`.
std::optional<WideKernel> choose_wide_kernel(std::span<const Kernel> kernels, const Kernel& usual,
                                             const RateSampler& sample);

// That choice beside the preferred kernel, made once.
std::optional<WideKernel> preferred_wide_kernel();

}  // namespace blobcheck::hash
