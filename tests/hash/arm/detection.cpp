// Only arm_kernel_tests has this. Without it, the tests of "every kernel" would also pass if the
// ARM kernel were left out.

#include "hash/kernel.h"

#include <doctest/doctest.h>

namespace blobcheck::hash {
namespace {

TEST_CASE("the ARM kernel is found on a CPU with the SHA-2 instructions") {
  CHECK(find_kernel("armsha-x2") != nullptr);
}

}  // namespace
}  // namespace blobcheck::hash
