#include "parity/parity_file.h"

#include <atomic>
#include <map>
#include <set>
#include <thread>

#include "parity/in_memory.h"
#include "support/bytes.h"
#include "support/testing.h"

namespace blobcheck::parity {
namespace {

constexpr std::uint64_t kSlice = kSliceBytes;
// The last slice is short, and the last row is not full.
constexpr Plan kSmallPlan{13 * kSlice + 11, 3, 5, 2};

std::string noise(std::size_t size) {
  static const std::string kBytes = test::Random(7).bytes(48 * kSlice);
  return kBytes.substr(0, size);
}

// Changes the first and last byte of the range, and one in each sector between.
std::string spoiled(std::string bytes, ByteRange range) {
  for (std::uint64_t at = range.offset; at < range.end() - 1; at += kSectorBytes) {
    ++bytes.at(at);
  }
  ++bytes.at(range.end() - 1);
  return bytes;
}

std::string with_slices_spoiled(std::string bytes, const std::set<std::uint64_t>& slices,
                                std::uint64_t start = 0) {
  for (const std::uint64_t slice : slices) {
    ++bytes.at(start + slice * kSlice);
  }
  return bytes;
}

struct Protected {
  explicit Protected(const Plan& its_plan = kSmallPlan)
      : plan(its_plan), blob(noise(plan.blob_size)), file(parity_of(blob, plan)) {}

  // Locates and rebuilds, and requires each byte that is written to be right.
  [[nodiscard]] bool repairs(const std::string& damaged, const std::optional<ParityFile>& parity,
                             const Threads& threads = {}) const {
    if (!parity) {
      return false;
    }
    const Damage damage = parity->locate(reader_of(damaged), threads);
    std::string repaired = damaged;
    repaired.resize(blob.size());
    const Write write = [&](std::span<const std::byte> bytes, std::uint64_t offset) {
      CHECK(std::memcmp(bytes.data(), &blob.at(offset), bytes.size()) == 0);
      writer_of(repaired)(bytes, offset);
    };
    const bool is_rebuilt = parity->rebuild(damage.wrong, reader_of(damaged), write, threads);
    CHECK(is_rebuilt == damage.beyond_parity.empty());
    return is_rebuilt && repaired == blob;
  }
  [[nodiscard]] bool repairs(const std::string& damaged) const {
    return repairs(damaged, opened(file));
  }

  Plan plan;
  std::string blob;
  std::string file;
};

Plan random_plan(test::Random& random) {
  const std::uint64_t size = random.between(1, 24 * kSlice);
  const std::uint64_t slices = divided_up(size, kSlice);
  const std::uint64_t stripes = random.between(1, std::min<std::uint64_t>(slices, 4));
  return {size, stripes, static_cast<std::uint32_t>(divided_up(slices, stripes)),
          static_cast<std::uint32_t>(random.between(1, 5))};
}

std::string with_plan(std::string file, const Plan& plan) {
  const Block header = encode_header(plan, kSomeDigest);
  writer_of(file)(header, 0);
  writer_of(file)(header, file.size() - header.size());
  return file;
}

}  // namespace

TEST_CASE("random damage repairs just when each stripe has the parity for it, and never wrongly") {
  ThreadPool pool(16);
  std::map<bool, int> outcomes;
  for (std::uint64_t seed = 0; seed < 120; ++seed) {
    INFO("seed ", seed);
    test::Random random(seed);
    const Protected intact(random_plan(random));
    const Plan& plan = intact.plan;
    std::set<std::uint64_t> lost;
    std::set<std::uint64_t> rotten;
    for (auto left = random.between(1, plan.stripes * plan.parity_slices + 2); left > 0; --left) {
      if (random.below(4) == 0) {
        rotten.insert(random.below(plan.stripes * plan.parity_slices));
      } else {
        lost.insert(random.below(divided_up(plan.blob_size, kSlice)));
      }
    }
    std::vector<std::uint32_t> hits(plan.stripes);
    for (const auto& slices : {lost, rotten}) {
      for (const std::uint64_t slice : slices) {
        ++hits[slice % plan.stripes];
      }
    }
    const bool is_in_bounds = std::ranges::max(hits) <= plan.parity_slices;
    const std::string file = with_slices_spoiled(intact.file, rotten, Layout(plan).parity);
    CHECK(intact.repairs(with_slices_spoiled(intact.blob, lost), opened(file),
                         {&pool, random.between(1, 3)}) == is_in_bounds);
    ++outcomes[is_in_bounds];
  }
  CHECK(outcomes[true] > 30);
  CHECK(outcomes[false] > 30);
}

TEST_CASE("a hole or a lost tail of the stated length repairs, wherever it lies") {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    INFO("seed ", seed);
    test::Random random(seed);
    const double percent = static_cast<double>(random.between(4, seed % 2 == 0 ? 40 : 1000)) / 10;
    const Protected intact(plan_for(random.between(1, 48 * kSlice), percent));
    const std::uint64_t length = intact.plan.longest_hole();
    const std::uint64_t rest = intact.blob.size() - length;
    CHECK(intact.repairs(spoiled(intact.blob, {random.between(0, rest), length})));
    CHECK(intact.repairs(intact.blob.substr(0, rest)));
  }
}

TEST_CASE("the longest stripe repairs as many slices as it can have parity for") {
  constexpr std::uint32_t kData = kMostSlices - kMostParitySlices;
  const Plan plan{kData * kSlice, 1, kData, kMostParitySlices};
  std::string blob(plan.blob_size, '\0');
  blob.replace(blob.size() - 48 * kSlice, 48 * kSlice, noise(48 * kSlice));
  const std::string file = parity_of(blob, plan);
  const ByteRange tail{blob.size() - plan.parity_bytes(), plan.parity_bytes()};
  std::string repaired = spoiled(blob, tail);
  CHECK(opened(file)->rebuild({tail}, reader_of(repaired), writer_of(repaired), {}));
  CHECK((repaired == blob));
}

TEST_CASE("an intact blob has no damage, and fresh parity is intact") {
  const Protected intact;
  const auto parity = opened(intact.file);
  REQUIRE(parity.has_value());
  CHECK((parity->plan() == intact.plan));
  CHECK(parity->is_intact({}));
  CHECK(parity->locate(reader_of(intact.blob), {}).wrong == Ranges{});
}

TEST_CASE("a parity file is the same on any number of threads, and each byte is written once") {
  ThreadPool pool(16);
  // More stripes than the threads have room for at once.
  const Protected intact({40 * kSlice, 40, 1, 10});
  std::string file(intact.file.size(), '!');
  std::atomic<std::size_t> written = 0;
  const Write write = [&](std::span<const std::byte> bytes, std::uint64_t offset) {
    written += bytes.size();
    writer_of(file)(bytes, offset);
  };
  CHECK(encode(intact.plan, kSomeDigest, reader_of(intact.blob), write, {&pool, 100}));
  CHECK((file == intact.file));
  CHECK(written.load() == file.size());
}

TEST_CASE("reads of a blob are aligned, stay within it, and may fill their last sector") {
  const Protected intact;
  const Read strict = [&](std::span<std::byte> buffer, std::uint64_t offset) {
    CHECK(reinterpret_cast<std::uintptr_t>(buffer.data()) % kSectorBytes == 0);
    CHECK(offset % kSectorBytes == 0);
    CHECK(offset + buffer.size() <= intact.blob.size());
    std::memset(buffer.data(), '!', divided_up(buffer.size(), kSectorBytes) * kSectorBytes);
    return reader_of(intact.blob)(buffer, offset);
  };
  std::string file(intact.file.size(), '!');
  CHECK(encode(intact.plan, kSomeDigest, strict, writer_of(file), {}));
  CHECK((file == intact.file));
}

TEST_CASE("a bad sector in a blob stops encoding, and costs one slice in a repair") {
  const Protected intact;
  const Read blob = reader_of(intact.blob, {5 * kSlice + kSectorBytes, kSectorBytes});
  std::string file = intact.file;
  CHECK_FALSE(encode(intact.plan, kSomeDigest, blob, writer_of(file), {}));
  CHECK(opened(intact.file)->locate(blob, {}).wrong == Ranges{{5 * kSlice, kSlice}});
}

TEST_CASE("what a read of a blob throws passes through") {
  const Protected intact;
  const Read stopped = [](auto, auto) -> bool { throw std::range_error("stopped"); };
  CHECK_THROWS_AS((void)opened(intact.file)->locate(stopped, {}), std::range_error);
}

TEST_CASE("what parity leaves of a long hole is one range, after which the rest repairs") {
  ThreadPool pool(16);
  const Protected intact;
  std::string damaged = spoiled(intact.blob, {2 * kSlice + 5, 10 * kSlice});
  const Damage damage = opened(intact.file)->locate(reader_of(damaged), {&pool, 2});
  CHECK(damage.wrong == Ranges{{2 * kSlice, 11 * kSlice}});
  CHECK(damage.beyond_parity == Ranges{{2 * kSlice, 5 * kSlice}});
  CHECK(
      intact.repairs(damaged.replace(2 * kSlice, 5 * kSlice, intact.blob, 2 * kSlice, 5 * kSlice)));
}

TEST_CASE("a rotten parity slice puts one more slice of its stripe beyond the parity") {
  const Protected intact;
  const std::string file = with_slices_spoiled(intact.file, {1}, Layout(intact.plan).parity);
  const std::string damaged = spoiled(intact.blob, {0, 6 * kSlice});
  CHECK(opened(file)->locate(reader_of(damaged), {}).beyond_parity == Ranges{{kSlice, kSlice}});
}

TEST_CASE("rebuilding reads only the other slices of the stripes that are touched") {
  const Protected intact;
  Ranges read;
  const Read blob = [&](std::span<std::byte> buffer, std::uint64_t offset) {
    read.push_back({offset / kSlice, divided_up(buffer.size(), kSlice)});
    return reader_of(intact.blob)(buffer, offset);
  };
  CHECK(opened(intact.file)->rebuild({{4 * kSlice, kSlice}}, blob, [](auto, auto) {}, {}));
  CHECK(read == Ranges{{1, 1}, {7, 1}, {10, 1}, {13, 1}});
}

TEST_CASE("damage that comes after locating is not built on, nor written") {
  const Protected intact;
  std::string blob = with_slices_spoiled(intact.blob, {0, 3});
  CHECK(opened(intact.file)->rebuild({{0, kSlice}}, reader_of(blob), writer_of(blob), {}));
  CHECK((blob == with_slices_spoiled(intact.blob, {3})));
}

TEST_CASE("parity that is wrong under a right CRC rebuilds nothing") {
  const Protected intact;
  const Layout layout(intact.plan);
  std::string file = with_slices_spoiled(intact.file, {0}, layout.parity);
  const Block header = encode_header(intact.plan, kSomeDigest);
  Block record{};
  REQUIRE(reader_of(file)(record, layout.first_table));
  Crcs crcs = decode_record(record, header, 0).value();
  crcs[intact.plan.data_slices] = crc_of(test::bytes_of(file).subspan(layout.parity, kSlice));
  writer_of(file)(encode_record(crcs, header, 0), layout.first_table);

  const Write refuse = [](auto, auto) { FAIL_CHECK("written"); };
  CHECK_FALSE(opened(file)->rebuild({{0, kSlice}}, reader_of(intact.blob), refuse, {}));
}

TEST_CASE("a slice is right only with its own bytes, length and offset") {
  const Protected intact;
  const auto parity = opened(intact.file);
  const auto bytes = test::bytes_of(intact.blob);
  CHECK(parity->is_right(bytes.subspan(4 * kSlice, kSlice), 4 * kSlice));
  CHECK(parity->is_right(bytes.last(11), 13 * kSlice));
  CHECK_FALSE(parity->is_right(bytes.subspan(4 * kSlice, kSlice), 5 * kSlice));
  CHECK_FALSE(parity->is_right(bytes.subspan(4 * kSlice, kSlice), 4 * kSlice + 1));
  CHECK_FALSE(parity->is_right(bytes.last(10), 13 * kSlice));
  CHECK_FALSE(parity->is_right(bytes.first(kSlice), 9999 * kSlice));
}

TEST_CASE("a rotten or unreadable sector anywhere in the file is seen, and costs at most a slice") {
  const Protected intact({5 * kSlice + 11, 2, 3, 2});
  const std::string damaged = with_slices_spoiled(intact.blob, {2, 5});
  for (std::uint64_t at = 0; at < intact.file.size(); at += kSectorBytes) {
    INFO("at ", at);
    const ByteRange sector{at, std::min<std::uint64_t>(kSectorBytes, intact.file.size() - at)};
    const std::string rotten = test::with_zeros(intact.file, at, kSectorBytes);
    for (const auto& parity : {opened(rotten), opened(intact.file, sector)}) {
      REQUIRE(parity.has_value());
      CHECK_FALSE(parity->is_intact({}));
      CHECK(intact.repairs(damaged, parity));
    }
  }
}

TEST_CASE("a flipped bit in a header, a table or the padding is seen, and costs nothing") {
  const Protected intact({5 * kSlice + 11, 2, 3, 2});
  const Layout layout(intact.plan);
  const std::string damaged = spoiled(intact.blob, {0, 4 * kSlice});
  for (const ByteRange part : without({{0, intact.file.size()}}, {{layout.parity, 4 * kSlice}})) {
    for (std::uint64_t block = part.offset; block < part.end(); block += kBlockBytes) {
      for (const std::uint64_t at : {block, block + 32, block + kBlockBytes - 1}) {
        INFO("at ", at);
        const std::string file = test::with_bit_flipped(intact.file, at);
        CHECK_FALSE(opened(file).value().is_intact({}));
        CHECK(intact.repairs(damaged, opened(file)));
      }
    }
  }
}

TEST_CASE("a record in another stripe's place, or from another blob's file, is not believed") {
  const Protected intact;
  const Digest other{Algorithm::sha256, std::string(64, 'b')};
  const std::string foreign = parity_of(spoiled(intact.blob, {0, 1}), intact.plan, {}, other);
  for (const std::string& record : {intact.file.substr(2 * kBlockBytes, kBlockBytes),
                                    foreign.substr(kBlockBytes, kBlockBytes)}) {
    const std::string file = std::string(intact.file).replace(kBlockBytes, kBlockBytes, record);
    CHECK(opened(file)->locate(reader_of(intact.blob), {}).wrong == Ranges{});
  }
}

TEST_CASE("a stripe that has lost both records does not keep the others from repairing") {
  const Protected intact;
  const Layout layout(intact.plan);
  const std::string file =
      spoiled(spoiled(intact.file, {layout.first_table, 1}), {layout.last_table, 1});
  CHECK_FALSE(opened(file)->is_intact({}));
  CHECK(intact.repairs(with_slices_spoiled(intact.blob, {1, 2, 4}), opened(file)));
  const Read blob = reader_of(intact.blob, {0, 1});
  CHECK(opened(file)->locate(blob, {}).beyond_parity == Ranges{{0, kSlice}});
}

TEST_CASE("a parity file that is cut short repairs with the rows that it still has") {
  const Protected intact;
  const std::string file = intact.file.substr(0, Layout(intact.plan).parity + 3 * kSlice + 9);
  CHECK_FALSE(opened(file).value().is_intact({}));
  CHECK(intact.repairs(spoiled(intact.blob, {kSlice, 3 * kSlice}), opened(file)));
  CHECK_FALSE(intact.repairs(spoiled(intact.blob, {kSlice, 4 * kSlice}), opened(file)));
}

TEST_CASE("a parity file with more after its end is not intact") {
  const std::string file = Protected().file + "!";
  CHECK_FALSE(opened(file).value().is_intact({}));
}

TEST_CASE("parity for another digest, or in a later version, does not open") {
  const Protected intact;
  const Digest other{Algorithm::sha256, std::string(63, 'a') + "b"};
  CHECK_FALSE(ParityFile::open(reader_of(intact.file), intact.file.size(), other).has_value());

  std::string later = intact.file.substr(0, intact.file.size() - 1);
  later[later.find('1')] = '2';
  const std::uint32_t crc = crc_of(test::bytes_of(later).first(kBlockBytes - 4));
  writer_of(later)(std::as_bytes(std::span(&crc, 1)), kBlockBytes - 4);
  CHECK_FALSE(opened(later).has_value());
}

TEST_CASE("a header with a right checksum opens only if its numbers fit each other and the file") {
  const Protected intact;
  CHECK(opened(with_plan(intact.file, {9 * kSlice, 2, 5, 3})).has_value());
  for (const Plan& plan : std::vector<Plan>{{0, 1, 0, 1},
                                            {kSlice, 0, 1, 1},
                                            {kSlice, 2, 1, 1},
                                            {kSlice, 1, 1, 0},
                                            {kSlice, 1, 1, 17},
                                            {kSlice, 1, 2, 1},
                                            {9 * kSlice, 2, 4, 1},
                                            {251 * kSlice, 1, 251, 5},
                                            {kSlice << 20, 1 << 20, 1, 1},
                                            {~0ULL, 1ULL << 48, 1, 16}}) {
    INFO(plan.blob_size, " ", plan.stripes, " ", plan.data_slices, " ", plan.parity_slices);
    CHECK_FALSE(opened(with_plan(intact.file, plan)).has_value());
  }
}

}  // namespace blobcheck::parity
