#include "repair/protection/record_files.h"

#include "support/testing.h"

namespace blobcheck::repair {
namespace {

TEST_CASE("a provenance and its size stay with their digest under any path, and with no other") {
  using Role = state::FileRecord::Role;
  const Digest published{Algorithm::sha256, std::string(64, 'a')};
  const Provenance where{"civitai", "7", "", "70"};
  state::FileRecords records;
  set_record(records, "m", Role::plain_file, published, {1, 100, 5}, where);

  state::FileRecords fresh;
  set_record(fresh, "m", Role::sealed_file, published, {1, 40, 6});
  set_record(fresh, "moved", Role::sealed_file, published, {1, 40, 6});
  merge_records(fresh, records);
  REQUIRE(records.files.size() == 2);
  for (const auto& [path, record] : records.files) {
    CHECK((record == state::FileRecord{Role::plain_file, published, 1, 100, 6, where}));
  }

  const Digest edited{Algorithm::sha256, std::string(64, 'b')};
  set_record(fresh, "m", Role::sealed_file, edited, {1, 50, 7});
  merge_records(fresh, records);
  CHECK((std::prev(records.files.upper_bound("m"))->second ==
         state::FileRecord{Role::sealed_file, edited, 1, 50, 7}));
}

}  // namespace
}  // namespace blobcheck::repair
