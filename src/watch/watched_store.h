#pragma once

#include "watch/hashing.h"
#include "watch/live_inventory.h"
#include "watch/open_faults.h"
#include "watch/policy.h"
#include "watch/scrub.h"
#include "watch/sealing.h"

namespace blobcheck::watch {

// Starts the hashes, scrub, seals, reviews, repairs and protection of one store when the policy
// says so, and takes their results. It lives on the loop's thread, and touches no file.
class WatchedStore : public std::enable_shared_from_this<WatchedStore> {
 public:
  enum class Match : std::uint8_t { by_name, by_inode };

  WatchedStore(Tasks& tasks, const Path& root)
      : tasks_(tasks), live_(tasks), faults_(tasks, root), seals_(tasks, root) {}

  void take_full_scan(StoreScan& scan, Moment began, bool is_routine);
  // False, with no effect, if only a full scan can settle it.
  bool take_partial_scan(StoreScan& scan, Moment began);
  void note_closed(const std::string& name);
  void abandon() { live_.clear(); }

  // In each turn this comes before `advance`, which then gives the file precedence. A file may have
  // been renamed since the last scan, so a match by inode alone holds only after a new one.
  policy::Ruling rule_on(PendingOpen& open, Match match);
  // For an open whose file was replaced before any scan saw it. It does nothing unless the name is
  // that of a content-addressed blob.
  void identify_by_name(PendingOpen& open) const;
  void advance(Turn& turn, const RecentActivity& recent);

  [[nodiscard]] const stores::Store& store() const { return store_; }
  [[nodiscard]] const Inventory& inventory() const { return live_.inventory(); }
  [[nodiscard]] bool exists() const { return !inventory().kind.empty(); }
  // Null before the first review.
  [[nodiscard]] const StoreReport* report() const { return published_report_.get(); }
  bool take_report_change() { return std::exchange(has_new_report_, false); }
  [[nodiscard]] bool wants_full_scan() const { return wants_full_scan_; }

 private:
  // A result that arrives after the store was abandoned is dropped.
  template <typename Work, typename Then>
  void start(Work work, Then then) {
    tasks_.start(std::move(work), [self = weak_from_this(), then = std::move(then)](auto* result) {
      if (const auto alive = self.lock()) {
        then(result);
      }
    });
  }

  [[nodiscard]] const Options& options() const { return tasks_.options(); }
  [[nodiscard]] const TrackedBlob* blob_at(const std::string& path) const {
    return live_.find(StorePath::parse_or_top(path));
  }
  [[nodiscard]] engine::Outcome outcome_of(const TrackedBlob& blob) const;
  [[nodiscard]] StoreKnowledge knowledge(const RecentActivity& recent) const;
  bool take_other_files(const StoreScan& scan);
  void want_review();
  void want_review_if_useful();
  void want_protection(const std::optional<StorePath>& path);

  void start_hashes(Turn& turn, const RecentActivity& recent);
  void start_hash(HashQueue queue, const std::vector<StorePath>& paths,
                  const RecentActivity& recent);
  void take_hash(const StorePath& path, const HashResponse& response, Moment began);
  void update_fault(const StorePath& path);
  void update_faults();
  void start_sync();
  void warn_of_state(const std::string& warning);

  void start_scrub(Turn& turn);
  void take_scrub(const ScrubBatch& batch, const ScrubResult& result, Moment began,
                  std::int64_t began_ns);
  void start_seal(Turn& turn, const RecentActivity& recent);

  [[nodiscard]] policy::FaultContext context_of(const std::string& path,
                                                const RecentActivity& recent) const;
  [[nodiscard]] std::string claim_of(const std::string& path) const;
  void handle_faults(Turn& turn, const RecentActivity& recent);
  void start_repair(const std::vector<std::string>& paths,
                    const std::optional<policy::RepairLane>& lane, const RecentActivity& recent);
  void take_repair(const RepairBatch& batch, const StoreReport& report);

  void start_review(Turn& turn, const RecentActivity& recent);
  void take_review(StoreReport report, Moment listed_at);
  void publish_report(Turn& turn, const RecentActivity& recent);
  void log_advice();
  void start_protection(Turn& turn, const RecentActivity& recent);
  void take_protection(const Protection* protection);

  Tasks& tasks_;
  stores::Store store_;
  LiveInventory live_;
  OpenFaults faults_;
  SealQueue seals_;
  std::map<StorePath, FileIdentity> other_files_;  // Metadata, and files without a digest.
  bool hides_changes_ = false;
  bool wants_full_scan_ = false;
  std::set<StorePath> awaited_;  // By an open, in this turn.

  std::array<std::size_t, kHashQueues> hash_tasks_{};
  Moment state_warned_at_ = kLongAgo;
  std::map<StorePath, FileIdentity> unsynced_;
  bool is_sync_due_ = false;
  bool is_syncing_ = false;

  Moment next_scrub_ = kLongAgo;
  bool is_scrubbing_ = false;
  bool was_on_battery_ = false;

  std::shared_ptr<repair::LockShare> lock_share_ = std::make_shared<repair::LockShare>();
  std::map<policy::RepairLane, std::size_t> repair_tasks_;
  // Digests, since they name the staged copies. The empty one stands for all that is no blob.
  std::set<std::string> claims_;

  std::uint64_t version_ = 0;  // Of the inventory.
  std::uint64_t reviewed_version_ = 0;
  Moment review_wanted_since_ = kNever;
  Moment next_review_ = kLongAgo;
  bool is_reviewing_ = false;
  bool is_history_behind_ = false;
  Moment next_review_for_history_ = kLongAgo;
  std::shared_ptr<const StoreReport> latest_report_;
  std::shared_ptr<const StoreReport> published_report_;
  bool has_new_report_ = false;
  std::vector<Step> logged_advice_;

  Moment protection_wanted_since_ = kNever;
  std::optional<std::set<StorePath>> unprotected_;  // Nothing if the whole store is due.
  bool is_protecting_ = false;
  Backoff protection_retry_;
  std::set<StorePath> protected_;
};

// Whether the store can be read in parts, and the watch is of all of it.
bool can_scan_parts(const stores::Store& store, const Options& options);

}  // namespace blobcheck::watch
