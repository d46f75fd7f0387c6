#pragma once

#include <span>
#include <vector>

#include "hash/kernel.h"

namespace blobcheck::hash {

// The SHA-256 of each of these whole messages, of which there are no more than the kernel has
// lanes.
std::vector<Digest> sha256_in_step(const Kernel& kernel,
                                   std::span<const std::span<const std::byte>> messages);

}  // namespace blobcheck::hash
