#include "hash/in_step.h"

#include "hash/kernels_to_test.h"
#include "support/bytes.h"
#include "support/testing.h"

namespace blobcheck::hash {
namespace {

TEST_CASE("messages of any lengths, hashed in step, each get their own digest on every kernel") {
  test::Random random(3);
  for (const Kernel& kernel : kernels_to_test()) {
    for (std::size_t round = 0; round < 100; ++round) {
      INFO(kernel.name, " round ", round);
      Texts texts(random.below(kernel.lanes + 1));
      std::vector<std::span<const std::byte>> messages;
      std::vector<Digest> expected;
      for (std::string& text : texts) {
        text = random.bytes(random.below(6 * kBlockBytes));
        messages.push_back(test::bytes_of(text));
        expected.push_back(test::reference_digest(text));
      }
      CHECK(sha256_in_step(kernel, messages) == expected);
    }
  }
}

}  // namespace
}  // namespace blobcheck::hash
