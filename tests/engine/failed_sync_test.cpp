#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::test {
namespace {

TEST_CASE(
    "the next check reads past the cache after a sync that failed, and not after one that worked") {
  for (const int error : {0, EIO}) {
    Rig rig;
    const std::string content(3 * kStride, 'x');
    rig.store.add_blob(content);
    rig.disk.sync_error = error;
    REQUIRE(rig.inspect(content).is_sound());
    rig.disk.sync_error = 0;
    rig.disk.clear_record();
    REQUIRE(rig.inspect(content).is_sound());
    CHECK((rig.disk.reads.at(0).mode == platform::ReadMode::direct) == (error != 0));
  }
}

}  // namespace
}  // namespace blobcheck::test
