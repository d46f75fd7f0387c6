#pragma once

#include "hash/kernel.h"

namespace blobcheck::hash {

// Tries the kernel on this CPU, with each number of streams that it takes. False for every kernel
// if libcrypto is wrong, since that pads and confirms for them all.
bool gives_known_answer(const Kernel& kernel);

}  // namespace blobcheck::hash
