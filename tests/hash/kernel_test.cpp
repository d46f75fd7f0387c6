#include "hash/kernel.h"

#include <algorithm>

#include "hash/kernels_to_test.h"
#include "hash/sha256.h"
#include "support/bytes.h"
#include "support/testing.h"

namespace blobcheck::hash {
namespace {

// Each lane's bytes end where its memory does, so that a sanitizer sees a read past them.
struct LaneInput {
  LaneInput(test::Random& random, std::size_t blocks) : misalignment(random.below(64)) {
    const std::string bytes = random.bytes(misalignment + blocks * kBlockBytes);
    memory.assign(bytes.begin(), bytes.end());
  }
  [[nodiscard]] std::string_view text() const {
    return std::string_view(memory.data(), memory.size()).substr(misalignment);
  }

  std::size_t misalignment;
  std::vector<char> memory;
  ChainValue chain = kInitialChain;
};

void compress_in_random_chunks(const Kernel& kernel, std::vector<LaneInput>& inputs,
                               test::Random& random) {
  const std::size_t blocks = inputs.front().text().size() / kBlockBytes;
  for (std::size_t done = 0; done < blocks;) {
    std::vector<Lane> lanes;
    lanes.reserve(inputs.size());
    for (LaneInput& input : inputs) {
      lanes.push_back({&input.chain, test::bytes_of(input.text()).data() + done * kBlockBytes});
    }
    std::swap(lanes.front(), lanes[random.below(lanes.size())]);
    const std::size_t chunk = random.between(1, blocks - done);
    kernel.compress(lanes, chunk);
    done += chunk;
  }
}

TEST_CASE("every kernel agrees with libcrypto for any length, chunking, lane count and alignment") {
  test::Random random(1);
  for (const Kernel& kernel : kernels_to_test()) {
    for (std::size_t round = 0; round < 200; ++round) {
      INFO(kernel.name, " round ", round);
      const std::size_t blocks = random.below(40);
      std::vector<LaneInput> inputs;
      while (inputs.size() <= round % kernel.lanes) {
        inputs.emplace_back(random, blocks);
      }
      compress_in_random_chunks(kernel, inputs, random);
      for (LaneInput& input : inputs) {
        const std::string tail = random.bytes(random.below(kBlockBytes));
        finish(input.chain, test::bytes_of(tail), input.text().size() + tail.size());
        CHECK(Digest::from_chain(input.chain) == sha256(std::string(input.text()) + tail));
      }
    }
  }
}

TEST_CASE("every kernel lets each lane start from any chaining value") {
  test::Random random(2);
  for (const Kernel& kernel : kernels_to_test()) {
    for (std::size_t round = 0; round < 100; ++round) {
      INFO(kernel.name, " round ", round);
      const std::size_t blocks = random.between(1, 20);
      std::vector<LaneInput> inputs;
      std::vector<ChainValue> expected;
      while (inputs.size() <= round % kernel.lanes) {
        LaneInput& input = inputs.emplace_back(random, blocks);
        input.chain = random.chain();
        absorb(expected.emplace_back(input.chain), test::bytes_of(input.text()));
      }
      compress_in_random_chunks(kernel, inputs, random);
      for (std::size_t lane = 0; lane < inputs.size(); ++lane) {
        CHECK(inputs[lane].chain == expected[lane]);
      }
    }
  }
}

TEST_CASE("a kernel is found by its name or its instruction set, and libcrypto is always there") {
  for (const Kernel& kernel : available_kernels()) {
    CHECK(find_kernel(kernel.name) == &kernel);
    const std::string_view instruction_set = kernel.name.substr(0, kernel.name.find('-'));
    REQUIRE(find_kernel(instruction_set) != nullptr);
    CHECK(find_kernel(instruction_set)->name.starts_with(instruction_set));
    CHECK(kernel.lanes <= kMaxLanes);
  }
  CHECK(available_kernels().back().name == "libcrypto");
}

TEST_CASE("an unknown name finds no kernel") {
  for (const char* name : {"", "lib", "x2", "md5"}) {
    CHECK(find_kernel(name) == nullptr);
  }
}

}  // namespace
}  // namespace blobcheck::hash
