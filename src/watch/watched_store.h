#pragma once

#include <array>
#include <memory>
#include <optional>

#include "watch/concerns.h"
#include "watch/ledger.h"

namespace blobcheck::watch {

// What the changes in a place have shown, beyond what a look does.
struct RecentChanges {
  Moment last_change = kLongAgo;
  Moment last_look = kLongAgo;  // When the latest one that is back began.
  RecentWrites writes;
};

// An open that the loop has to decide.
struct PendingOpen {
  HeldOpen held;
  Event subject;  // What to tell if it is refused or goes ahead unverified.
  bool is_noted = false;
  bool needs_own_verdict = false;  // Should the file lose its name.
  bool is_being_probed = false;
  std::optional<Guard::Word> word_of_probe;
  bool is_being_searched_for_data = false;
  std::optional<bool> is_all_zero;  // Only asked of a plain file that was written to.
  bool has_waited = false;
  bool is_damaged = false;
  Message evidence_of_damage;  // Short of a verdict. It decides if none comes in time.
  bool has_no_verdict = false;
  bool is_answered = false;

  [[nodiscard]] bool is_suspect() const { return is_damaged || !evidence_of_damage.empty(); }
};

// Decides what is to be read, repaired and protected in one store, and when. It lives on the loop's
// thread, and touches no file. Its parts are in reading, ruling, repairing and reviewing.cpp.
class WatchedStore : public std::enable_shared_from_this<WatchedStore> {
 public:
  enum class Ruling : std::uint8_t {
    not_here,
    wait,
    intact,
    harmless,
    modified,
    damaged,
    no_verdict
  };
  enum class Match : std::uint8_t { by_name, by_inode };

  WatchedStore(BackgroundTasks& tasks, const Path& root)
      : tasks_(tasks), ledger_(tasks.guard()), concerns_(tasks, root) {}

  void take(StoreView view, Moment seen_at, bool is_routine);
  void note_closed(const std::string& name);
  void abandon();

  // In each turn, this comes before `tend`, which then gives the file precedence. A file may have
  // been renamed since the last look, so a match by inode alone holds only after a new one.
  Ruling rule_on(PendingOpen& open, Match match);
  // For an open whose file was replaced before any look saw it. It does nothing unless the name is
  // that of a content-addressed blob.
  void identify_by_name(PendingOpen& open) const;
  void tend(LoopTime& time, const RecentChanges& recent);

  [[nodiscard]] const StoreView& view() const { return view_; }
  [[nodiscard]] bool exists() const { return view_.inventory && !view_.inventory->kind.empty(); }
  // Nothing before the first review.
  [[nodiscard]] const std::optional<StoreReport>& report() const { return report_; }
  bool take_news_of_report() { return std::exchange(has_new_report_, false); }

 private:
  // Each has tasks of its own, so that none waits for another.
  enum class Queue : std::uint8_t { awaited, new_small, new_large, old_small, old_large };

  // A result that comes back after the store was abandoned finds nobody.
  template <typename Work, typename Then>
  void send(Work work, Then then) {
    tasks_.send(std::move(work), [self = weak_from_this(), then = std::move(then)](auto result) {
      if (const auto store = self.lock()) {
        then(std::move(result));
      }
    });
  }
  [[nodiscard]] const Options& options() const { return tasks_.options(); }
  [[nodiscard]] StoreKnowledge knowledge(const RecentChanges& recent) const;
  void want_review();

  Ruling wait_for(const StorePath& path, PendingOpen& open);
  [[nodiscard]] bool may_refuse(const TrackedBlob& blob) const;

  void start_readings(LoopTime& time, const RecentChanges& recent);
  [[nodiscard]] Queue queue_for(const StorePath& path, const TrackedBlob& blob) const;
  void start_reading(Queue queue, const std::vector<StorePath>& paths, const RecentChanges& recent);
  void take_answer(const StorePath& path, const Answer& answer, Moment began);
  void weigh(const StorePath& path);
  void start_syncing();

  void tend_concerns(LoopTime& time, const RecentChanges& recent);
  bool is_ripe(const std::string& path, const Concern& concern, LoopTime& time,
               const RecentChanges& recent);
  RepairOrder order_for(const std::string& path);
  void start_repairing(const std::string& path, const RecentChanges& recent);

  void start_review(LoopTime& time, const RecentChanges& recent);
  void take_review(Review review, Moment began);
  void tell_advice();
  void start_protecting(LoopTime& time, const RecentChanges& recent);
  void take_protection(const Protection& protection);

  BackgroundTasks& tasks_;
  StoreView view_;
  Ledger ledger_;
  Concerns concerns_;
  std::shared_ptr<repair::LockShare> lock_share_ = std::make_shared<repair::LockShare>();
  std::set<StorePath> awaited_;  // In this turn.

  std::array<std::size_t, 5> readings_{};  // For each Queue.
  bool has_unread_ = false;
  bool has_intact_name_ = false;
  Moment state_problem_told_ = kLongAgo;
  std::map<StorePath, FileIdentity> synced_;
  bool is_sync_due_ = false;
  bool is_syncing_ = false;

  std::size_t repairs_ = 0;
  // Digests, since they name the copies in the making. Empty stands for all that is no blob.
  std::set<std::string> being_repaired_;

  std::uint64_t views_changed_ = 0;
  std::uint64_t reviewed_view_ = 0;
  Moment review_wanted_since_ = kNever;
  Moment next_review_ = kLongAgo;
  bool is_reviewing_ = false;
  std::optional<StoreReport> report_;
  bool has_new_report_ = false;
  std::vector<Step> advice_told_;

  Moment protection_wanted_since_ = kNever;
  bool is_protecting_ = false;
  Pauses protection_pauses_;
  std::set<StorePath> protected_;
};

}  // namespace blobcheck::watch
