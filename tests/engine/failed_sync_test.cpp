#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::test {
namespace {

TEST_CASE(
    "the next check reads past the cache after a sync that failed, and not after one that worked") {
  for (const bool fails : {false, true}) {
    Rig rig;
    const std::string content(3 * kStride, 'x');
    rig.store.add_blob(content);
    rig.disk.fails_to_sync = fails;
    REQUIRE(rig.inspect(content).is_intact());
    rig.disk.fails_to_sync = false;
    rig.disk.clear_record();
    REQUIRE(rig.inspect(content).is_intact());
    CHECK((rig.disk.reads.at(0).mode == platform::ReadMode::direct) == (fails));
  }
}

}  // namespace
}  // namespace blobcheck::test
