// ISA-L has other code for each CPU. arm_kernel_tests runs these with that of Apple silicon.
#include <isa-l/crc.h>
#include <isa-l/erasure_code.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "parity/in_memory.h"
#include "support/bytes.h"
#include "support/fixtures.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::parity {
namespace {

// Mostly zeros, so that its parity takes little room in the repository.
std::string blob_of_the_fixture() {
  test::Random random(1);
  std::string blob(5 * kSliceBytes + 64, '\0');
  for (std::size_t at = 0; at < blob.size(); at += kSliceBytes) {
    blob.replace(at, 64, random.bytes(64));
  }
  return blob;
}

using ByteRows = std::vector<std::vector<unsigned char>>;

ByteRows random_rows(test::Random& random, int count, int size) {
  ByteRows rows;
  for (int row = 0; row < count; ++row) {
    const std::string bytes = random.bytes(static_cast<std::size_t>(size));
    rows.emplace_back(bytes.begin(), bytes.end());
  }
  return rows;
}

std::vector<unsigned char*> starts_of(ByteRows& rows) {
  std::vector<unsigned char*> starts;
  for (auto& row : rows) {
    starts.push_back(row.data());
  }
  return starts;
}

}  // namespace

TEST_CASE("a parity file of version 1 opens whole, is what is written today, and repairs") {
  const std::string blob = blob_of_the_fixture();
  const std::string file = test::read_file(test::fixture("formats/parity-1"));
  const auto parity = ParityFile::open(reader_of(file), file.size(), test::reference_digest(blob));
  REQUIRE(parity.has_value());
  CHECK(parity->is_intact({}));
  CHECK((parity_of(blob, parity->plan(), {}, test::reference_digest(blob)) == file));
  std::string repaired = blob;
  for (const std::size_t slice : {0U, 3U, 4U, 5U}) {
    ++repaired.at(slice * kSliceBytes);
  }
  const Damage damage = parity->locate(reader_of(repaired), {});
  CHECK(parity->rebuild(damage.wrong, reader_of(repaired), writer_of(repaired), {}));
  CHECK((repaired == blob));
}

TEST_CASE("the sums are those of plain C, for any number of parity slices") {
  constexpr int kSources = 3;
  test::Random random(2);
  for (int count = 1; count <= static_cast<int>(kMostParitySlices); ++count) {
    for (const int size : {512, 512 + 16 + 5}) {
      INFO(count, " sums of ", size, " bytes");
      ByteRows data = random_rows(random, kSources, size);
      ByteRows weights = random_rows(random, 1, kSources * count);
      std::vector<unsigned char> tables(32 * weights[0].size());
      ec_init_tables(kSources, count, weights[0].data(), tables.data());
      ByteRows expected = random_rows(random, count, size);
      ByteRows sums = expected;

      ec_encode_data_update_base(size, kSources, count, 1, tables.data(), data[1].data(),
                                 starts_of(expected).data());
      ec_encode_data_update(size, kSources, count, 1, tables.data(), data[1].data(),
                            starts_of(sums).data());
      CHECK((sums == expected));

      ec_encode_data_base(size, kSources, count, tables.data(), starts_of(data).data(),
                          starts_of(expected).data());
      ec_encode_data(size, kSources, count, tables.data(), starts_of(data).data(),
                     starts_of(sums).data());
      CHECK((sums == expected));
    }
  }
}

TEST_CASE("both CRCs are those of plain C, at any alignment and length") {
  test::Random random(3);
  ByteRows bytes = random_rows(random, 1, 256);
  for (std::size_t offset = 0; offset < 8; ++offset) {
    for (int size = 0; size < 200; ++size) {
      INFO(size, " bytes at ", offset);
      unsigned char* start = &bytes[0][offset];
      const auto so_far = static_cast<std::uint32_t>(random.number());
      const auto length = static_cast<std::uint64_t>(size);
      CHECK(crc32_iscsi(start, size, so_far) == crc32_iscsi_base(start, size, so_far));
      CHECK(crc32_gzip_refl(so_far, start, length) == crc32_gzip_refl_base(so_far, start, length));
    }
  }
}

}  // namespace blobcheck::parity
