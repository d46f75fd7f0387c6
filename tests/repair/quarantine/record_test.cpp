#include "repair/quarantine/record.h"

#include "repair/own_folders.h"
#include "support/bytes.h"
#include "support/fixtures.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::repair {
namespace {

std::string released_record() {
  return test::read_file(test::fixture("formats/quarantine-record-1.json"));
}

TEST_CASE("version 1 of a quarantine record decodes whole, and is what is written") {
  const Record record = decode_record(released_record());
  CHECK(record.digest == test::reference_digest("right"));
  CHECK(record.path == "blobs/caf\xe9 100%");
  CHECK(record.parent == "blobs");
  CHECK(record.kind == "zero-filled");
  CHECK(record.message == "every byte is zero");
  CHECK(record.models == Texts{"a:latest", "b:7b"});
  CHECK(encode(record) == released_record());
}

TEST_CASE("a record that names a place outside the store is refused") {
  const Digest digest = test::reference_digest("right");
  for (const std::string& place : Texts{"../x", "/x", "a/../../x", ".", std::string("..\0x", 4)}) {
    CHECK_THROWS_AS(decode_record(encode({digest, place, ""})), Refusal);
    CHECK_THROWS_AS(decode_record(encode({digest, "blob", place})), Refusal);
  }
  CHECK(decode_record(encode({digest, "..a/b..", ""})).path == "..a/b..");
}

TEST_CASE("a damaged record and a newer one are refused, each with its cause") {
  std::string text = released_record();
  CHECK_THROWS_WITH(decode_record(text.substr(0, 50)), "its record is damaged");
  CHECK_THROWS_WITH(decode_record(encode({Digest(), "blob"})), "its record is damaged");
  CHECK_THROWS_WITH(decode_record(text.replace(text.rfind('1'), 1, "2")),
                    "a newer blobcheck wrote its record");
}

}  // namespace
}  // namespace blobcheck::repair
