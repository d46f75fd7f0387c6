#include "state/envelope.h"

#include "state/checkpoints.h"
#include "state/stamp.h"
#include "support/bytes.h"
#include "support/fixtures.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::state {
namespace {

std::string released(const std::string& name) {
  return test::read_file(test::fixture("formats/" + name));
}

ChainValue counting_from(std::uint32_t n) {
  return {n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7};
}

std::string resealed(const std::string& body) {
  return body + test::reference_digest(body).hex;
}

TEST_CASE("version 1 of checkpoints decodes completely, and is what is written") {
  const Checkpoints checkpoints = decode_checkpoints(released("checkpoints-1"));
  CHECK(checkpoints.stride == 4 << 20);
  CHECK(checkpoints.values == std::vector{counting_from(10), counting_from(20)});
  CHECK(encode(checkpoints) == released("checkpoints-1"));
}

TEST_CASE("version 1 of a turn decodes completely, and is what is written") {
  const ResumeCursor turn = decode_cursor(released("turn-1"));
  CHECK(turn == ResumeCursor{"blobs/next", true});
  CHECK(encode(turn) == released("turn-1"));
}

TEST_CASE("version 1 of a stamp decodes completely, and is what is written") {
  const Stamp stamp = decode_stamp(released("stamp-1"));
  CHECK(stamp.digest == test::reference_digest("right"));
  CHECK(stamp.identity == FileIdentity{1, 2, 3, 4});
  CHECK(stamp.tried_ns == 5);
  CHECK(stamp.trouble == Trouble::damaged);
  CHECK(stamp.verified_ns == 6);
  CHECK(stamp.verified_from_disk_ns == 7);
  CHECK(stamp.damaged_ns == 8);

  const Evidence& damage = stamp.damage.value();
  CHECK(damage.actual == test::reference_digest("wrong"));
  CHECK(damage.zeros.runs == Ranges{{9, 10}});
  CHECK(damage.zeros.runs_omitted == 11);
  CHECK(damage.zeros.last_run_end == 12);
  CHECK_FALSE(damage.zeros.all_zero);
  CHECK(damage.bad_segments == Ranges{{13, 14}, {15, 16}});

  const Unfinished& work = stamp.unfinished.value();
  CHECK(work.began_ns == 17);
  CHECK(work.from_disk);
  CHECK(work.stride == 18);
  REQUIRE(work.first.links.size() == 1);
  CHECK(work.first.links[0].from == counting_from(10));
  CHECK(work.first.links[0].to == counting_from(20));
  CHECK(work.first.offset == 19);
  CHECK(work.second.offset == 20);
  CHECK(work.second.chain == counting_from(30));
  CHECK(work.second.replay == counting_from(40));
  CHECK(work.second.zeros.runs == Ranges{{21, 22}});
  CHECK(work.second.zeros.runs_omitted == 23);
  CHECK(work.second.zeros.last_run_end == 24);
  CHECK(work.second.zeros.all_zero);
  CHECK(encode(stamp) == released("stamp-1"));
}

TEST_CASE("any numbers, times, chaining values and text come back as they were written") {
  test::Random random(80);
  for (int round = 0; round < 50; ++round) {
    const auto time = [&] { return static_cast<std::int64_t>(random.number()); };
    const Stamp stamp{test::reference_digest("", static_cast<Algorithm>(round % 3)),
                      {random.number(), random.number(), time(), time()}};
    const Stamp decoded = decode_stamp(encode(stamp));
    CHECK(decoded.digest == stamp.digest);
    CHECK(decoded.identity == stamp.identity);
    CHECK_FALSE((decoded.damage || decoded.unfinished));
    const Checkpoints checkpoints{1, std::vector(random.below(4), random.chain())};
    CHECK(decode_checkpoints(encode(checkpoints)).values == checkpoints.values);
    const ResumeCursor turn{random.bytes(random.below(50)), round % 2 == 0};
    CHECK(decode_cursor(encode(turn)) == turn);
  }
}

TEST_CASE("a file with a bit flipped in any byte, or cut anywhere, is refused") {
  const std::string file = released("stamp-1");
  for (std::size_t at = 0; at < file.size(); ++at) {
    CHECK_THROWS_AS(decode_stamp(test::with_bit_flipped(file, at, at % 8)), FormatError);
    CHECK_THROWS_AS(decode_stamp(file.substr(0, at)), FormatError);
  }
}

TEST_CASE("a valid checksum does not save a file that ends early or claims a huge list") {
  const std::string file = released("stamp-1");
  for (std::size_t at = 0; at < file.size() - 64; ++at) {
    CHECK_THROWS_AS(decode_stamp(resealed(file.substr(0, at))), FormatError);
  }
  CHECK_THROWS_AS(
      decode_checkpoints(resealed("blobcheck checkpoints 1\n" + std::string(80, '\x7f'))),
      FormatError);
}

TEST_CASE("a file of another kind or version is refused as such") {
  const auto flaw_of = [](const auto& decode) -> std::optional<Flaw> {
    try {
      decode();
    } catch (const FormatError& error) {
      return error.flaw();
    }
    return std::nullopt;
  };
  CHECK((flaw_of([] { Decoder(Encoder("turn", 10).sealed(), "turn", 1); }) == Flaw::other_version));
  CHECK((flaw_of([] { decode_cursor(released("stamp-1")); }) == Flaw::other_version));
}

}  // namespace
}  // namespace blobcheck::state
