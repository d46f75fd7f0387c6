#pragma once

#include "hash/kernel.h"

namespace blobcheck::hash {

// The available kernels, and the AVX-512 kernel's source as compiled for any CPU.
std::vector<Kernel> kernels_to_test();

}  // namespace blobcheck::hash
