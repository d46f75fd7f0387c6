#include "engine/chain.h"

#include <algorithm>

#include "engine/patch_proof.h"
#include "engine/zeros.h"
#include "hash/sha256.h"
#include "platform/file.h"
#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::engine {
namespace {

using test::kStride;
using Status = Outcome::Status;

std::vector<ChainValue> checkpoints_of(std::string_view bytes) {
  std::vector<ChainValue> values;
  ChainValue value = hash::kInitialChain;
  for (std::size_t at = 0; at + kStride < bytes.size(); at += kStride) {
    hash::absorb(value, test::bytes_of(bytes.substr(at, kStride)));
    values.push_back(value);
  }
  return values;
}

// Of several segments, and often of a length at which the padding is hard to get right.
std::string segmented_blob(test::Random& random) {
  const std::array<std::size_t, 8> tails{0,  1,    55,          56,
                                         64, 4096, kStride - 1, random.below(kStride)};
  const std::string bytes =
      random.bytes(random.between(2, 12) * kStride + tails.at(random.below(tails.size())));
  const std::size_t at = kStride + random.below(bytes.size() - kStride);
  return test::with_zeros(bytes, at, random.below(bytes.size() - at));
}

std::string spoiled(const std::string& bytes, test::Random& random) {
  const std::size_t at = random.below(bytes.size());
  switch (random.below(5)) {
    case 0:
      return bytes.substr(0, at);
    case 1:
      return bytes.substr(0, at / kStride * kStride);
    case 2:
      return bytes + random.bytes(random.between(1, 2 * kStride));
    case 3:
      return bytes.substr(kStride, kStride) + bytes.substr(0, kStride) + bytes.substr(2 * kStride);
    default:
      return test::with_bit_flipped(bytes, at, random.below(8));
  }
}

state::Checkpoints forged(const std::string& bytes, test::Random& random) {
  state::Checkpoints forgery{kStride, checkpoints_of(bytes)};
  auto& values = forgery.values;
  switch (random.below(6)) {
    case 0:
      values[random.below(values.size())] = random.chain();
      break;
    case 1:
      std::swap(values.front(), values.back());
      break;
    case 2:
      values.resize(random.below(2 * values.size() + 2));
      break;
    case 3:
      values.assign(values.size(), hash::kInitialChain);
      break;
    case 4:
      forgery.stride = std::array<std::uint64_t, 4>{0, 1, 2 * kStride, ~0ULL}.at(random.below(4));
      break;
    default:
      values = checkpoints_of(random.bytes(bytes.size()));
  }
  return forgery;
}

// Whether the digest of a damaged file is asked for or not.
void check_true_verdict(test::Rig& rig, const std::string& content, const std::string& on_disk) {
  const std::string name = "checkpoints/" + test::reference_digest(content).file_name();
  const auto checkpoints =
      platform::read_if_possible(Path(rig.state_directory.path()) / name, kMiB);
  ZeroMap zeros;
  scan_for_zeros(zeros, test::bytes_of(on_disk), 0, kMaxListedRanges);
  for (const bool needs_actual_digest : {false, true}) {
    rig.settings.needs_actual_digest = needs_actual_digest;
    if (checkpoints) {
      rig.state_directory.write(name, *checkpoints);
    }
    const Outcome outcome = rig.inspect(content);
    REQUIRE(outcome.status == (on_disk == content ? Status::verified : Status::mismatch));
    CHECK(rig.bytes_read() >= on_disk.size());
    if (on_disk != content) {
      const Evidence& evidence = *outcome.evidence;
      CHECK((evidence.actual == test::reference_digest(on_disk) ||
             (!evidence.actual && !needs_actual_digest)));
      CHECK(evidence.zeros.runs == zeros.runs);
      CHECK(evidence.zeros.all_zero == zeros.all_zero);
    }
  }
}

TEST_CASE("a blob's checkpoints are saved when it first verifies, and then it is read just once") {
  test::Random random(10);
  test::Rig rig;
  for (int round = 0; round < 40; ++round) {
    CAPTURE(round);
    const std::string blob = segmented_blob(random);
    rig.store.add_blob(blob);
    for (int run = 0; run < 2; ++run) {
      rig.choose_kernel_and_jobs(random);
      CHECK(rig.inspect(blob).status == Status::verified);
      CHECK(rig.bytes_read() == blob.size());
      CHECK(rig.saved().checkpoints(test::reference_digest(blob)).value().values ==
            checkpoints_of(blob));
    }
  }
}

TEST_CASE("a damaged blob, and one of a single segment, leave no checkpoints") {
  test::Rig rig;
  const std::string large = test::Random(11).bytes(3 * kStride);
  const std::string small = large.substr(0, kStride);
  rig.overwrite(large, test::with_bit_flipped(large, 9));
  rig.store.add_blob(small);
  const auto outcomes = rig.inspect_all({large, small});
  CHECK(outcomes[0].status == Status::mismatch);
  CHECK(outcomes[1].status == Status::verified);
  CHECK(rig.state_directory.files("checkpoints").empty());
}

TEST_CASE("with checkpoints, the segments of one blob share a core's lanes") {
  static std::size_t widest = 0;
  const hash::Kernel counting{
      "counting", 4, [](std::span<const hash::Lane> lanes, std::size_t blocks) {
        widest = std::max(widest, lanes.size());
        for (const hash::Lane& lane : lanes) {
          hash::absorb(*lane.chain, {lane.data, blocks * hash::kBlockBytes});
        }
      }};
  test::Rig rig;
  rig.settings.kernel = &counting;
  const std::string blob = test::Random(18).bytes(8 * kStride);
  rig.store.add_blob(blob);
  rig.inspect(blob);
  CHECK(widest == 1);
  CHECK(rig.inspect(blob).status == Status::verified);
  CHECK(widest == 4);
}

TEST_CASE("no corruption of a checkpoint file changes a verdict") {
  test::Random random(12);
  test::Rig rig;
  for (int round = 0; round < 60; ++round) {
    CAPTURE(round);
    const std::string blob = segmented_blob(random);
    const std::string on_disk = round % 2 == 0 ? blob : spoiled(blob, random);
    const std::string file = state::encode(state::Checkpoints{kStride, checkpoints_of(blob)});
    const std::size_t at = random.below(file.size());
    const std::array corruptions{test::with_bit_flipped(file, at), file.substr(0, at),
                                 test::with_zeros(file, 0, file.size()), file + file};
    rig.state_directory.write("checkpoints/" + test::reference_digest(blob).file_name(),
                              corruptions.at(random.below(corruptions.size())));
    rig.overwrite(blob, on_disk);
    rig.choose_kernel_and_jobs(random);
    check_true_verdict(rig, blob, on_disk);
  }
}

TEST_CASE("no well-formed forgery of checkpoints changes a verdict") {
  test::Random random(13);
  test::Rig rig;
  for (int round = 0; round < 120; ++round) {
    CAPTURE(round);
    const std::string blob = segmented_blob(random);
    const std::string on_disk = round % 2 == 0 ? blob : spoiled(blob, random);
    rig.saved().save(test::reference_digest(blob), forged(blob, random));
    rig.overwrite(blob, on_disk);
    rig.choose_kernel_and_jobs(random);
    check_true_verdict(rig, blob, on_disk);
  }
}

TEST_CASE("checkpoints that are forged to fit a damaged blob up to any segment do not pass it") {
  test::Random random(14);
  const std::string blob = random.bytes(6 * kStride + 100);
  const std::vector<ChainValue> right = checkpoints_of(blob);
  test::Rig rig;
  for (std::size_t victim = 0; victim <= right.size(); ++victim) {
    const std::string on_disk = test::with_bit_flipped(blob, victim * kStride + 7);
    rig.overwrite(blob, on_disk);
    for (std::size_t seam = victim; seam <= right.size(); ++seam) {
      // Every link holds but the one at the seam, and after it they lead to the right digest.
      std::vector<ChainValue> values = right;
      std::copy_n(checkpoints_of(on_disk).begin(), seam, values.begin());
      rig.saved().save(test::reference_digest(blob), {kStride, values});
      rig.choose_kernel_and_jobs(random);
      check_true_verdict(rig, blob, on_disk);
    }
  }
}

TEST_CASE("wrong checkpoints of an intact blob are replaced by the right ones") {
  test::Random random(15);
  test::Rig rig;
  const std::string blob = random.bytes(3 * kStride);
  rig.store.add_blob(blob);
  rig.saved().save(test::reference_digest(blob), {kStride, {random.chain(), random.chain()}});
  CHECK(rig.inspect(blob).status == Status::verified);
  CHECK(rig.saved().checkpoints(test::reference_digest(blob)).value().values ==
        checkpoints_of(blob));
}

TEST_CASE("any change to a blob is caught, with checkpoints and without") {
  test::Random random(16);
  test::Rig rig;
  for (int round = 0; round < 100; ++round) {
    CAPTURE(round);
    const std::string blob = segmented_blob(random);
    if (round % 4 != 0) {
      rig.saved().save(test::reference_digest(blob), {kStride, checkpoints_of(blob)});
    }
    const std::string on_disk = spoiled(blob, random);
    rig.overwrite(blob, on_disk);
    rig.choose_kernel_and_jobs(random);
    check_true_verdict(rig, blob, on_disk);
  }
}

TEST_CASE("checkpoints locate flipped bits to just the segments that hold them") {
  test::Random random(17);
  test::Rig rig;
  for (int round = 0; round < 50; ++round) {
    CAPTURE(round);
    const std::string blob = segmented_blob(random);
    rig.saved().save(test::reference_digest(blob), {kStride, checkpoints_of(blob)});
    std::string on_disk = blob;
    Ranges expected;
    for (std::size_t at = 0; at < blob.size(); at += kStride) {
      const std::size_t length = std::min(kStride, blob.size() - at);
      if (random.below(3) == 0 || (expected.empty() && at + length == blob.size())) {
        on_disk = test::with_bit_flipped(on_disk, at + random.below(length));
        expected.push_back({at, length});
      }
    }
    rig.overwrite(blob, on_disk);
    rig.choose_kernel_and_jobs(random);
    const Outcome outcome = rig.inspect(blob);
    REQUIRE(outcome.status == Status::mismatch);
    CHECK(outcome.evidence->bad_segments == expected);
  }
}

TEST_CASE("only the span from the first bad segment to the last is read again") {
  test::Random random(18);
  const std::string blob = random.bytes(20 * kStride);
  test::Rig rig;
  rig.saved().save(test::reference_digest(blob), {kStride, checkpoints_of(blob)});
  const auto read_past_cache = [&] {
    Ranges ranges;
    for (const test::Read& read : rig.disk.reads) {
      if (read.mode == platform::ReadMode::direct) {
        ranges.push_back(read.range);
      }
    }
    return joined(ranges);
  };
  rig.overwrite(blob,
                test::with_bit_flipped(test::with_bit_flipped(blob, 3 * kStride), 5 * kStride));
  SUBCASE("and the rest too, if the file's digest is asked for") {
    CHECK(rig.inspect(blob).evidence->actual);
    CHECK(read_past_cache() == Ranges{{3 * kStride, 17 * kStride}});
  }
  SUBCASE("also by the next check, which distrusts the cache just there") {
    rig.settings.needs_actual_digest = false;
    for (int check = 0; check < 2; ++check) {
      CHECK(!rig.inspect(blob).evidence->actual);
      CHECK(read_past_cache() == Ranges{{3 * kStride, 3 * kStride}});
      CHECK(rig.bytes_read() == 23 * kStride);
    }
  }
}

TEST_CASE("no checkpoints get a wrong patch accepted, and the right ones prove a right patch") {
  test::Random random(19);
  for (int round = 0; round < 90; ++round) {
    CAPTURE(round);
    test::Rig rig;
    rig.settings.needs_actual_digest = false;
    const std::string blob = segmented_blob(random);
    std::string on_disk = spoiled(blob, random);
    on_disk = on_disk.empty() || on_disk == blob
                  ? "x"
                  : test::with_bit_flipped(on_disk, random.below(on_disk.size()));
    state::Checkpoints checkpoints{kStride, checkpoints_of(blob)};
    if (round % 3 == 1) {
      checkpoints = forged(blob, random);
    } else if (round % 3 == 2) {
      const auto fitting = checkpoints_of(on_disk);
      std::copy_n(fitting.begin(),
                  random.below(std::min(fitting.size(), checkpoints.values.size()) + 1),
                  checkpoints.values.begin());
    }
    rig.saved().save(test::reference_digest(blob), checkpoints);
    rig.overwrite(blob, on_disk);
    const Outcome judged = rig.inspect(blob);
    REQUIRE(judged.status == Status::mismatch);
    if (judged.evidence->links.empty()) {
      continue;
    }
    // A patch puts right some of the segments that are wrong, and mostly all of them.
    std::string patched = on_disk;
    patched.resize(blob.size());
    Ranges changes;
    for (std::size_t at = 0; at < blob.size(); at += kStride) {
      if (patched.substr(at, kStride) != blob.substr(at, kStride) && random.below(4) != 0) {
        patched.replace(at, kStride, blob.substr(at, kStride));
        changes.push_back({at, std::min(kStride, blob.size() - at)});
      }
    }
    rig.state_directory.write("patched", patched);
    const auto reader =
        rig.disk.open(rig.state_directory.path() + "/patched", platform::ReadMode::cached);
    Engine engine(rig.store.path(), rig.begin_run());
    const bool is_proven = links_prove_patch(*judged.evidence, on_disk.size(), changes, *reader,
                                             test::reference_digest(blob), engine);
    CHECK((is_proven ? patched == blob : patched != blob || round % 3 != 0));
  }
}

TEST_CASE("saved work is taken up only if it ends at a page or the end, with a link a segment") {
  const auto resumes = [](std::size_t links, std::uint64_t offset) {
    return Chain(2 * kStride + 5, kStride, {}).resume({std::vector<SegmentHash>(links), offset});
  };
  CHECK(resumes(2, kStride + 4096));
  CHECK(resumes(3, 2 * kStride + 5));
  CHECK_FALSE(resumes(2, kStride + 4097));
  CHECK_FALSE(resumes(1, kStride + 4096));
  CHECK_FALSE(resumes(3, 3 * kStride));
}

TEST_CASE("the stride grows only for a blob whose links would take too much memory") {
  CHECK(Chain::stride_for(256 * kGiB, 4 * kMiB) == 4 * kMiB);
  CHECK(Chain::stride_for(256 * kGiB + 1, 4 * kMiB) == 8 * kMiB);
}

}  // namespace
}  // namespace blobcheck::engine
