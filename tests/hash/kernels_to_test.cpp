#include "hash/kernels_to_test.h"

#include "hash/sixteen_lanes.h"

namespace blobcheck::hash {
namespace {

void compress_sixteen_on_any_cpu(std::span<const Lane> streams, std::size_t blocks) {
  compress_sixteen(streams, blocks);
}

}  // namespace

std::vector<Kernel> kernels_to_test() {
  std::vector<Kernel> kernels = available_kernels();
  kernels.push_back({"the source of avx512-x16", kAvx512Lanes, compress_sixteen_on_any_cpu});
  return kernels;
}

}  // namespace blobcheck::hash
