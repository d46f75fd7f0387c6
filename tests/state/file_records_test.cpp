#include "state/file_records.h"

#include "state/envelope.h"
#include "support/fixtures.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::state {
namespace {

FileRecords sample_records() {
  using Role = FileRecord::Role;
  const Digest digest{Algorithm::sha256, std::string(64, 'a')};
  return {"machine",
          7,
          true,
          {{"SHA256SUMS", {Role::metadata, digest, 11, 75, 1'700'000'000'000'000'001}},
           {"a/m.gguf", {Role::sealed_file, digest, 12, 1ULL << 40U, -5}},
           {"b.txt", {Role::plain_file, {Algorithm::git_sha1, std::string(40, 'b')}, 13, 0, 9}},
           {"snapshots/c", {Role::revision, digest}}}};
}

std::string released_records() {
  return test::read_file(test::fixture("formats/file-records-1"));
}

TEST_CASE("version 1 of the file records decodes completely, and is written if it suffices") {
  CHECK((decode_file_records(released_records()) == sample_records()));
  CHECK(encode(sample_records()) == released_records());
}

TEST_CASE("version 2 of the file records decodes completely, and is written for a provenance") {
  using Role = FileRecord::Role;
  const Digest digest{Algorithm::sha256, std::string(64, 'a')};
  const Provenance where{"huggingface", "acme/tiny", std::string(40, 'c'), "q4/m:1.gguf"};
  const FileRecords records{"machine",
                            7,
                            false,
                            {{"SHA256SUMS", {Role::metadata, digest, 11, 75, 9}},
                             {"a/m.gguf", {Role::plain_file, digest, 12, 1ULL << 40U, -5, where}}}};
  const std::string released = test::read_file(test::fixture("formats/file-records-2"));
  CHECK((decode_file_records(released) == records));
  CHECK(encode(records) == released);
}

TEST_CASE("file records with any byte changed are refused") {
  const std::string whole = released_records();
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string file = whole;
    file[i] = static_cast<char>(file[i] ^ 1);
    CHECK_THROWS_AS(decode_file_records(file), FormatError);
  }
}

}  // namespace
}  // namespace blobcheck::state
