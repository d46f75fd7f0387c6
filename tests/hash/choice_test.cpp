#include "hash/choice.h"

#include <map>

#include "hash/instruction_sets.h"
#include "hash/kernels_to_test.h"
#include "hash/known_answer.h"
#include "support/testing.h"

namespace blobcheck::hash {
namespace {

template <std::size_t Count>
void spoil_last_lane_of(std::span<const Lane> streams, std::size_t blocks) {
  compress_libcrypto(streams, blocks);
  if (streams.size() == Count) {
    streams.back().chain->back() ^= 1U;
  }
}

void hash_first_lanes_bytes(std::span<const Lane> streams, std::size_t blocks) {
  for (const Lane& stream : streams) {
    compress_libcrypto(std::array{Lane{stream.chain, streams[0].data}}, blocks);
  }
}

void start_from_first_lanes_chain(std::span<const Lane> streams, std::size_t blocks) {
  for (const Lane& stream : streams) {
    *stream.chain = *streams[0].chain;
  }
  compress_libcrypto(streams, blocks);
}

void hash_one_block(std::span<const Lane> streams, std::size_t /*blocks*/) {
  compress_libcrypto(streams, 1);
}

constexpr Kernel kTimed{"timed", 2, compress_libcrypto};
constexpr Kernel kUntimed{"untimed", 2, compress_libcrypto, true};
constexpr Kernel kPlain{"plain", 1, compress_libcrypto};
constexpr Kernel kWrong{"wrong", 2, spoil_last_lane_of<2>};

// Each kernel's samples are taken from its list, round and round. One with no list must not race.
std::string chosen_from(const std::vector<Kernel>& kernels,
                        const std::map<std::string_view, std::vector<double>>& rates = {}) {
  std::map<std::string_view, std::size_t> taken;
  const Kernel* const chosen = choose_kernel(kernels, [&](const Kernel& kernel) {
    REQUIRE(rates.contains(kernel.name));
    const std::vector<double>& samples = rates.at(kernel.name);
    return samples[taken[kernel.name]++ % samples.size()];
  });
  return std::string(chosen != nullptr ? chosen->name : "none");
}

TEST_CASE("every kernel gives the known answer") {
  for (const Kernel& kernel : kernels_to_test()) {
    INFO(kernel.name);
    CHECK(gives_known_answer(kernel));
  }
}

TEST_CASE("the known answer shows a fault in one lane, at one count of streams, or in one block") {
  for (const auto compress :
       {spoil_last_lane_of<1>, spoil_last_lane_of<7>, spoil_last_lane_of<kMaxLanes>,
        hash_first_lanes_bytes, start_from_first_lanes_chain, hash_one_block}) {
    CHECK_FALSE(gives_known_answer({"faulty", kMaxLanes, compress}));
  }
}

TEST_CASE("a kernel that gives a wrong answer is never chosen, nor raced") {
  CHECK(chosen_from({kWrong, kTimed, kPlain}) == "timed");
  CHECK(chosen_from({{"wrong", 2, kWrong.compress, true}, kPlain}) == "plain");
  CHECK(chosen_from({kUntimed, kWrong, kPlain}, {{"untimed", {1}}, {"plain", {2}}}) == "plain");
  CHECK(chosen_from({kWrong}) == "none");
}

TEST_CASE("a timed kernel is chosen with no race, and those after it are not even run") {
  const Kernel unwanted{"unwanted", 1, [](std::span<const Lane>, std::size_t) { FAIL("it ran"); },
                        true};
  CHECK(chosen_from({kTimed, unwanted, kPlain}) == "timed");
}

TEST_CASE("an untimed kernel is chosen only if it is clearly faster than the next") {
  const std::vector<Kernel> kernels{kUntimed, kTimed, kPlain};
  CHECK(chosen_from(kernels, {{"untimed", {110}}, {"timed", {100}}}) == "untimed");
  CHECK(chosen_from(kernels, {{"untimed", {102}}, {"timed", {100}}}) == "timed");
  CHECK(chosen_from(kernels, {{"untimed", {50}}, {"timed", {100}}}) == "timed");
}

TEST_CASE("an interrupted round decides no race") {
  const std::vector<Kernel> kernels{kUntimed, kPlain};
  CHECK(chosen_from(kernels, {{"untimed", {1, 200, 1}}, {"plain", {100}}}) == "untimed");
  CHECK(chosen_from(kernels, {{"untimed", {100}}, {"plain", {1, 200, 1}}}) == "plain");
}

// 0 if there is no wide kernel.
std::size_t fewest_wide_streams(const Kernel& wide, double wide_rate, double usual_rate) {
  const std::array kernels{kTimed, wide, kPlain};
  const auto chosen = choose_wide_kernel(kernels, kernels[0], [&](const Kernel& kernel) {
    return kernel.name == wide.name ? wide_rate : usual_rate;
  });
  CHECK((!chosen || chosen->kernel == &kernels[1]));
  return chosen ? chosen->fewest_streams : 0;
}

TEST_CASE("a wide kernel needs as many streams as make it faster than the usual one") {
  const Kernel wide{"wide", 16, compress_libcrypto};
  CHECK(fewest_wide_streams(wide, 3.7, 1.9) == 9);   // Zen 5
  CHECK(fewest_wide_streams(wide, 2.3, 1.4) == 11);  // Sapphire Rapids
  CHECK(fewest_wide_streams(wide, 3.0, 3.1) == 0);   // Zen 4
  CHECK(fewest_wide_streams(wide, 3.3, 3.1) == 0);
  CHECK(fewest_wide_streams(wide, 100, 1) == 3);
}

TEST_CASE("a kernel that is wrong, or no wider, is never the wide one") {
  CHECK(fewest_wide_streams({"wrong", 16, spoil_last_lane_of<11>}, 4, 1) == 0);
  CHECK(fewest_wide_streams(kUntimed, 4, 1) == 0);
}

TEST_CASE("just the kernels for ARM and AVX-512 must win a race") {
  for (const Kernel& kernel : available_kernels()) {
    CHECK(kernel.must_win_race == (kernel.name == "armsha-x2" || kernel.name == "avx512-x16"));
  }
}

}  // namespace
}  // namespace blobcheck::hash
