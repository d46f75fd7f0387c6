// NIST's CAVP vectors are not kept in the project. They are read from beside it, where CI has them.

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "hash/kernels_to_test.h"
#include "hash/sha256.h"
#include "support/bytes.h"
#include "support/fixtures.h"
#include "support/testing.h"

namespace blobcheck::hash {
namespace {

std::string nist_directory() {
  return test::fixture("../../../shared/outside/nist/");
}

bool lacks_nist_vectors() {
  const bool is_absent = !std::filesystem::exists(nist_directory());
  if (is_absent) {
    std::fprintf(stderr, "SKIPPED: a test needs NIST's vectors in %s\n", nist_directory().c_str());
  }
  return is_absent;
}

// What follows "KEY = " in each line that has it.
Texts values_in(const std::string& file, const std::string& key) {
  std::ifstream lines(nist_directory() + file);
  Texts values;
  for (std::string name, sign, value; lines >> name;) {
    if (name == key && lines >> sign >> value) {
      values.push_back(value);
    }
  }
  return values;
}

std::string bytes_from_hex(const std::string& hex) {
  std::string bytes;
  for (std::size_t at = 0; at < hex.size(); at += 2) {
    bytes += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
  }
  return bytes;
}

// Here the kernel takes in the padding too, so that libcrypto has no part in the digest.
std::string padded(std::string message) {
  const std::uint64_t bits = message.size() * 8;
  message += '\x80';
  message.resize((message.size() + 8 + kBlockBytes - 1) / kBlockBytes * kBlockBytes);
  for (std::size_t i = 0; i < 8; ++i) {
    message[message.size() - 1 - i] = static_cast<char>(bits >> (8 * i));
  }
  return message;
}

// A lane that ends takes the next message, as in a check.
Texts digests_by(const Kernel& kernel, const Texts& padded_messages) {
  std::vector<ChainValue> chains(padded_messages.size(), kInitialChain);
  std::vector<Lane> lanes;
  const auto has_ended = [&](const Lane& lane) {
    const std::string& message =
        padded_messages[static_cast<std::size_t>(lane.chain - chains.data())];
    return lane.data == test::bytes_of(message).data() + message.size();
  };
  for (std::size_t next = 0; next < chains.size() || !lanes.empty();) {
    for (; next < chains.size() && lanes.size() < kernel.lanes; ++next) {
      lanes.push_back({&chains[next], test::bytes_of(padded_messages[next]).data()});
    }
    kernel.compress(lanes, 1);
    for (Lane& lane : lanes) {
      lane.data += kBlockBytes;
    }
    std::erase_if(lanes, has_ended);
  }
  Texts digests;
  for (const ChainValue& chain : chains) {
    digests.push_back(Digest::from_chain(chain).hex);
  }
  return digests;
}

// Each result of the Monte Carlo test seeds the next. With the published ones as seeds, they can
// be worked out side by side.
Texts monte_carlo_by(const Kernel& kernel, std::span<const std::string> seeds) {
  Texts messages;
  for (const std::string& seed : seeds) {
    messages.push_back(padded(bytes_from_hex(seed + seed + seed)));
  }
  std::vector<ChainValue> chains(seeds.size());
  std::vector<Lane> lanes;
  for (std::size_t lane = 0; lane < seeds.size(); ++lane) {
    lanes.push_back({&chains[lane], test::bytes_of(messages[lane]).data()});
  }
  for (int step = 0; step < 1000; ++step) {
    std::fill(chains.begin(), chains.end(), kInitialChain);
    kernel.compress(lanes, 2);
    for (std::size_t lane = 0; lane < seeds.size(); ++lane) {
      char* const last_three_digests = messages[lane].data();
      const std::uint32_t* const words = chains[lane].data();
      std::memmove(last_three_digests, last_three_digests + 32, 64);
      for (std::size_t i = 0; i < 32; ++i) {
        last_three_digests[64 + i] = static_cast<char>(words[i / 4] >> (24 - 8 * (i % 4)));
      }
    }
  }
  Texts digests;
  for (const ChainValue& chain : chains) {
    digests.push_back(Digest::from_chain(chain).hex);
  }
  return digests;
}

TEST_CASE("every kernel gives NIST's digests of short and long messages" *
          doctest::skip(lacks_nist_vectors())) {
  for (const std::string file : {"SHA256ShortMsg.rsp", "SHA256LongMsg.rsp"}) {
    const Texts bits = values_in(file, "Len");
    Texts messages = values_in(file, "Msg");
    REQUIRE(messages.size() >= 64);
    for (std::size_t i = 0; i < messages.size(); ++i) {
      messages[i] = padded(bytes_from_hex(messages[i]).substr(0, std::stoul(bits.at(i)) / 8));
    }
    const Texts expected = values_in(file, "MD");
    for (const Kernel& kernel : kernels_to_test()) {
      INFO(kernel.name, " on ", file);
      CHECK(digests_by(kernel, messages) == expected);
    }
  }
}

TEST_CASE("every kernel passes NIST's Monte Carlo test" * doctest::skip(lacks_nist_vectors())) {
  const Texts expected = values_in("SHA256Monte.rsp", "MD");
  REQUIRE(expected.size() == 100);
  Texts seeds = values_in("SHA256Monte.rsp", "Seed");
  seeds.insert(seeds.end(), expected.begin(), expected.end() - 1);
  for (const Kernel& kernel : kernels_to_test()) {
    INFO(kernel.name);
    Texts digests;
    while (digests.size() < seeds.size()) {
      const std::size_t count = std::min(kernel.lanes, seeds.size() - digests.size());
      const Texts more = monte_carlo_by(kernel, std::span(seeds).subspan(digests.size(), count));
      digests.insert(digests.end(), more.begin(), more.end());
    }
    CHECK(digests == expected);
  }
}

}  // namespace
}  // namespace blobcheck::hash
