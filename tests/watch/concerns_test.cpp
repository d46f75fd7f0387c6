#include "watch/concerns.h"

#include "support/testing.h"

namespace blobcheck::watch {
namespace {

class DeafListener : public Listener {
 public:
  void on_event(const Event& /*event*/) override {}
};

bool is_repaired_by_watch(const Finding& finding, bool is_of_plain_file) {
  DeafListener listener;
  BackgroundTasks tasks(
      std::make_shared<Resources>(Options{.repair = repair::RepairOptions()}, std::nullopt, nullptr,
                                  nullptr, StopCondition()),
      listener);
  return Concerns(tasks, "store")
      .calls_for_action({.finding = finding,
                         .is_from_judgement = finding.kind != FindingKind::missing,
                         .is_of_plain_file = is_of_plain_file});
}

TEST_CASE("the watch tries no repair of a plain file that was modified, moved or deleted") {
  CHECK_FALSE(is_repaired_by_watch({.kind = FindingKind::digest_mismatch, .modified = true}, true));
  CHECK_FALSE(is_repaired_by_watch({.kind = FindingKind::missing, .was_moved = true}, true));
  CHECK_FALSE(is_repaired_by_watch({.kind = FindingKind::missing}, true));
}

TEST_CASE("the watch repairs a plain file that decayed, and a blob that is missing") {
  CHECK(is_repaired_by_watch({.kind = FindingKind::digest_mismatch}, true));
  CHECK(is_repaired_by_watch({.kind = FindingKind::missing}, false));
}

}  // namespace
}  // namespace blobcheck::watch
