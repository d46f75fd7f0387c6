#include "watch/policy.h"

#include "base/units.h"
#include "support/testing.h"

namespace blobcheck::watch {
namespace {

using namespace std::chrono_literals;
using policy::Confirmation;
using policy::RepairLane;
using policy::Ruling;

constexpr Moment kStart{1000h};

// A store with one blob of 100 bytes, from one registry, that was just found corrupt.
struct OneBlob {
  OneBlob() {
    inventory.referrers.push_back(
        {.model = "m", .recovery = recovery_by({.origin = Origin{.address = "127.0.0.1:1/a/m"}})});
    inventory.blobs.push_back({.path = "blob", .uses = {{.declared_size = 100}}});
    blob.file = {.type = FileType::regular, .identity = {.inode = 7, .size = 100}};
    blob.result = {.outcome = {.status = engine::Outcome::Status::mismatch, .info = *blob.file},
                   .quiet_since = kStart};
    open.held = {.file = *blob.file, .since = kStart};
  }

  Confirmation confirmation_at(Duration later) const {
    Turn turn(kStart + later);
    return policy::confirm(fault, context, turn);
  }
  void make_missing() {
    blob.file.reset();
    fault = {.finding = {.kind = FindingKind::missing}, .since = kStart, .listed_at = kStart + 1ms};
    recent = {.last_change = kStart, .last_full_scan = kStart + 1ms};
  }
  Ruling ruling(const OpenFault* known) {
    return policy::rule_on_open(open, inventory, blob, known, options);
  }

  Inventory inventory;
  TrackedBlob blob;
  RecentActivity recent;
  OpenFault fault{.finding = {.kind = FindingKind::digest_mismatch}, .is_from_hash = true};
  policy::FaultContext context{inventory, recent, &blob, false, false, true};
  Options options;
  PendingOpen open;
};

bool is_repaired_by_watch(const Finding& finding, bool is_of_plain_file) {
  return policy::calls_for_action({.finding = finding,
                                   .is_from_hash = finding.kind != FindingKind::missing,
                                   .is_of_plain_file = is_of_plain_file},
                                  {.repair = repair::RepairOptions()});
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

TEST_CASE("the pauses between tries double from a second to half an hour") {
  Backoff backoff;
  std::vector<std::int64_t> seconds;
  for (int i = 0; i < 100; ++i) {
    policy::back_off(backoff, kStart);
    seconds.push_back((backoff.next_try - kStart) / 1s);
  }
  CHECK(seconds.back() == 1800);
  seconds.resize(12);
  CHECK(seconds == std::vector<std::int64_t>{1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 1800});
}

TEST_CASE_FIXTURE(OneBlob, "damage is confirmed after the quiet time, or at once for an open") {
  CHECK(confirmation_at(1999ms) == Confirmation::not_yet);
  CHECK(confirmation_at(2s) == Confirmation::confirmed);
  context.is_awaited = true;
  CHECK(confirmation_at(0s) == Confirmation::confirmed);
}

TEST_CASE_FIXTURE(OneBlob, "a missing blob is confirmed only by a full scan of a quiet store") {
  make_missing();
  CHECK(confirmation_at(1999ms) == Confirmation::not_yet);
  CHECK(confirmation_at(2s) == Confirmation::confirmed);
  context.is_review_current = false;
  CHECK(confirmation_at(2s) == Confirmation::not_yet);
  recent.last_full_scan = kStart - 1ms;
  CHECK(confirmation_at(2s) == Confirmation::needs_full_scan);
}

TEST_CASE_FIXTURE(OneBlob,
                  "in a busy store a blob is missing after a minute, unless it downloads") {
  make_missing();
  recent.last_change = kStart + 59s;
  CHECK(confirmation_at(59s) == Confirmation::not_yet);
  CHECK(confirmation_at(60s) == Confirmation::confirmed);
  fault.finding.digest = Digest{Algorithm::sha256, "abc"};
  inventory.findings.push_back({FindingKind::partial, "blobs/sha256-abc-partial"});
  CHECK(confirmation_at(60s) == Confirmation::not_yet);
}

TEST_CASE_FIXTURE(OneBlob,
                  "the report waits with a missing blob only while a scan is outstanding") {
  make_missing();
  Turn soon(kStart + 1s);
  Turn late(kStart + 10s);
  CHECK_FALSE(policy::holds_back_report(fault, context, soon));
  recent.last_change = kStart + 2ms;
  CHECK(policy::holds_back_report(fault, context, soon));
  CHECK_FALSE(policy::holds_back_report(fault, context, late));
}

TEST_CASE_FIXTURE(OneBlob,
                  "a repair tries local sources first, and then waits only for its server") {
  options.repair.emplace();
  CHECK(policy::lane_for(fault, context, options).kind == RepairLane::Kind::local_first);
  fault.needs_server = true;
  CHECK(policy::lane_for(fault, context, options).server == "127.0.0.1:1");
  options.repair->offline = true;
  CHECK(policy::lane_for(fault, context, options).kind == RepairLane::Kind::local);
}

TEST_CASE("a batch of repairs waits briefly for more, and leaves a huge blob to the next") {
  std::vector<policy::DueRepair> due{
      {"huge", 4096 * kMiB, kStart}, {"b", 2, kStart}, {"a", 1, kStart + 100ms}};
  Turn early(kStart + 200ms);
  CHECK(policy::take_repair_batch(due, early).empty());
  Turn later(early.next());
  CHECK(later.now() == kStart + 300ms);
  CHECK(policy::take_repair_batch(due, later) == Texts{"a", "b"});
  CHECK(policy::take_repair_batch(due, later) == Texts{"huge"});
}

TEST_CASE_FIXTURE(OneBlob, "an open of a damaged blob is denied, or waits for one repair") {
  CHECK(ruling(&fault) == Ruling::damaged);
  options.repair.emplace();
  CHECK(ruling(&fault) == Ruling::wait);
  fault.last_try_ended = kStart;
  CHECK(ruling(&fault) == Ruling::damaged);
}

TEST_CASE_FIXTURE(OneBlob, "an open that waits for a hash is suspect only if there is evidence") {
  blob.result.reset();
  CHECK(ruling(nullptr) == Ruling::wait);
  CHECK_FALSE(open.is_suspect());
  SUBCASE("its size") {
    open.held.file.identity.size = 99;
  }
  SUBCASE("an earlier read") {
    blob.failed_read = {blob.file->identity, true};
  }
  CHECK(ruling(nullptr) == Ruling::wait);
  CHECK(open.is_suspect());
}

}  // namespace
}  // namespace blobcheck::watch
