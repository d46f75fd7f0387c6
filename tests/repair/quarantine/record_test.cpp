#include "repair/quarantine/record.h"

#include "base/system.h"
#include "repair/quarantine/forged_record.h"
#include "repair/refusal.h"
#include "support/bytes.h"
#include "support/fixtures.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::repair {
namespace {

std::string released_record() {
  return test::read_file(test::fixture("formats/quarantine-record-1.json"));
}

TEST_CASE("version 1 of a quarantine record decodes completely, and is what is written") {
  const QuarantineRecord record = decode_record(released_record());
  CHECK(record.digest == test::reference_digest("right"));
  CHECK(record.path.text() == "blobs/caf\xe9 100%");
  CHECK(record.parent.text() == "blobs");
  CHECK(record.kind == "zero-filled");
  CHECK(record.message == "every byte is zero");
  CHECK(record.models == Texts{"a:latest", "b:7b"});
  CHECK(encode(record) == released_record());
}

TEST_CASE("version 2 of a quarantine record decodes completely, and is what is written") {
  const std::string file = test::read_file(test::fixture("formats/quarantine-record-2.json"));
  const QuarantineRecord record = decode_record(file);
  const Overwritten old = record.overwritten.value_or(Overwritten());
  CHECK(old.old_size == 12288);
  CHECK(old.new_size == 16384);
  CHECK(old.saved == Ranges{{0, 4096}});
  CHECK(old.zeros == Ranges{{8192, 8192}});
  CHECK(old.written == test::reference_digest("right"));
  CHECK(encode(record) == file);
}

TEST_CASE("a record that names a path outside the store is refused") {
  const Digest digest = test::reference_digest("right");
  for (const std::string& path : Texts{"../x", "/x", "a/../../x", ".", std::string("..\0x", 4)}) {
    CHECK_THROWS_AS(decode_record(test::forged_record(digest, path, "")), Refusal);
    CHECK_THROWS_AS(decode_record(test::forged_record(digest, "blob", path)), Refusal);
  }
  CHECK_THROWS_AS(decode_record(test::forged_record(digest, "", "")), Refusal);
  const std::string dotted = kIsWindows ? "..a/b..c" : "..a/b..";  // Windows drops a last dot.
  CHECK(decode_record(test::forged_record(digest, dotted, "")).path.text() == dotted);
}

TEST_CASE("a damaged record and a newer one are refused, each with its cause") {
  std::string text = released_record();
  const auto cause_for = [](const std::string& file) {
    return failure_of([&] { decode_record(file); });
  };
  CHECK(cause_for(text.substr(0, 50)) == "its record is damaged");
  CHECK(cause_for(encode({Digest(), "blob"})) == "its record is damaged");
  CHECK(cause_for(text.replace(text.rfind('1'), 1, "3")) == "a newer blobcheck wrote its record");
}

}  // namespace
}  // namespace blobcheck::repair
