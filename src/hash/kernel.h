#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "domain/digest.h"

namespace blobcheck::hash {

constexpr std::size_t kBlockBytes = 64;
// No kernel has more. Each has a width of its own.
constexpr std::size_t kMaxLanes = 16;

// One independent SHA-256 stream. It may start from any chaining value.
struct Lane {
  ChainValue* chain;
  const std::byte* data;
};

struct Kernel {
  std::string_view name;
  std::size_t lanes;
  // Advances each of 1 to `lanes` streams by the same number of blocks.
  void (*compress)(std::span<const Lane> streams, std::size_t blocks);
  // It was never timed on the CPUs that it is meant for.
  bool must_win_race = false;
};

// The kernels whose instructions this CPU has, the likeliest to be fastest first. The last is
// libcrypto's. None has been tried yet: see choice.h and known_answer.h.
const std::vector<Kernel>& available_kernels();

// Null if there is no such kernel, or this CPU cannot run it.
const Kernel* find_kernel(std::string_view name);

}  // namespace blobcheck::hash
