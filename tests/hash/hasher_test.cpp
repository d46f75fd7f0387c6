#include "hash/hasher.h"

#include "hash/sha256.h"
#include "support/bytes.h"
#include "support/testing.h"

namespace blobcheck::hash {
namespace {

TEST_CASE("each algorithm gives its published digest") {
  CHECK(sha256("abc").hex == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  CHECK(digest_of(Algorithm::sha512, "abc").hex ==
        "ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a"
        "2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f");
  CHECK(digest_of(Algorithm::git_sha1, "").hex == "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391");
}

TEST_CASE("the padding is right at every length around a block's end") {
  const std::string bytes = test::Random(3).bytes(260);
  for (std::size_t length = 0; length <= bytes.size(); ++length) {
    const std::string_view message(bytes.data(), length);
    CHECK(sha256(message) == test::reference_digest(message));
  }
}

TEST_CASE("the padding holds a length of more than 32 bits") {
  for (const std::uint64_t length : {1ULL << 29U, 1ULL << 32U, 400ULL << 30U}) {
    std::string padding(64, '\0');
    padding[0] = '\x80';
    for (std::size_t i = 0; i < 8; ++i) {
      padding[63 - i] = static_cast<char>((length * 8) >> (8 * i));
    }
    ChainValue finished = test::Random(length).chain();
    ChainValue padded_by_hand = finished;
    finish(finished, {}, length);
    absorb(padded_by_hand, test::bytes_of(padding));
    CHECK(finished == padded_by_hand);
  }
}

TEST_CASE("a hasher of any algorithm agrees with libcrypto however its input is cut") {
  test::Random random(4);
  for (const Algorithm algorithm : {Algorithm::sha256, Algorithm::sha512, Algorithm::git_sha1}) {
    for (int round = 0; round < 30; ++round) {
      const std::string bytes = random.bytes(random.below(1000));
      Hasher hasher(algorithm, bytes.size());
      for (auto rest = test::bytes_of(bytes); !rest.empty();) {
        const std::size_t count = random.below(rest.size() + 1);
        hasher.update(rest.first(count));
        rest = rest.subspan(count);
      }
      CHECK(hasher.finish() == test::reference_digest(bytes, algorithm));
    }
  }
}

}  // namespace
}  // namespace blobcheck::hash
