#pragma once

#include <functional>
#include <span>

#include "hash/kernel.h"

namespace blobcheck::hash {

using RateSampler = std::function<double(const Kernel&)>;

// The first that gives the known answer and, if it must, wins a race against the choice among
// those after it. No kernel is run that could not be chosen. Null if all are wrong.
const Kernel* choose_kernel(std::span<const Kernel> kernels, const RateSampler& sample);

// The choice among the available kernels, made once. Throws std::runtime_error if there is none.
const Kernel& preferred_kernel();

}  // namespace blobcheck::hash
