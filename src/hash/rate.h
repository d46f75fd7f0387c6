#pragma once

#include "hash/kernel.h"

namespace blobcheck::hash {

// Bytes a second on this core, with every lane full and the bytes in its cache. It times 64 KiB,
// and whatever interrupts that only lowers the figure, so callers take the best of several.
double sample_rate(const Kernel& kernel);

}  // namespace blobcheck::hash
