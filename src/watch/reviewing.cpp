// What a WatchedStore does for the store as a whole: its report, its advice and its protection.
#include "domain/messages/watching.h"
#include "watch/watched_store.h"

namespace blobcheck::watch {
namespace {

using namespace std::chrono_literals;

// Both are better done when all is read, but that may take hours.
constexpr auto kLongestWaitForReview = 2s;
constexpr auto kLongestWaitForProtection = 30s;
constexpr std::size_t kMostStepsTold = 10;

}  // namespace

void WatchedStore::start_review(LoopTime& time, const RecentChanges& recent) {
  if (is_reviewing_ || review_wanted_since_ == kNever || !time.has_reached(next_review_) ||
      (has_unread_ && !time.has_reached(review_wanted_since_ + kLongestWaitForReview))) {
    return;
  }
  is_reviewing_ = true;
  review_wanted_since_ = kNever;
  send([known = knowledge(recent), tried = concerns_.tried()](
           Resources& resources) { return review(resources, known, tried); },
       [this, began = time.now(), view = views_changed_](std::optional<Review> result) {
         is_reviewing_ = false;
         const Moment now = Clock::now();
         next_review_ = now + std::clamp<Clock::duration>(3 * (now - began), 100ms, 10s);
         if (!result || result->saw_writing) {
           next_review_ = std::max(next_review_, now + 1s);
           want_review();
         }
         if (result) {
           reviewed_view_ = view;
           take_review(std::move(*result), began);
         }
       });
}

void WatchedStore::take_review(Review review, Moment began) {
  concerns_.take_review(review.report, began, [&](const std::string& path) {
    const TrackedBlob* const blob = ledger_.find(StorePath::parse_or_top(path));
    return blob != nullptr && blob->file;
  });
  for (auto& [path, concern] : concerns_.all()) {
    const TrackedBlob* const blob = ledger_.find(StorePath::parse_or_top(path));
    concern.is_of_plain_file = blob != nullptr && view_.inventory->blobs[blob->index].plain;
  }
  report_ = std::move(review.report);
  has_new_report_ = true;
}

// Once the watch has done what it may.
void WatchedStore::tell_advice() {
  if (!report_ || is_reviewing_ || review_wanted_since_ != kNever) {
    return;
  }
  bool has_damage = false;
  for (const auto& [path, concern] : concerns_.all()) {
    if (!concern.told || concern.is_repaired ||
        (concerns_.calls_for_action(concern) && !concern.as_left)) {
      return;
    }
    has_damage |= concern.finding.severity() == Severity::damage;
  }
  std::vector<Step> steps = has_damage ? report_->advice : std::vector<Step>();
  steps.resize(std::min(steps.size(), kMostStepsTold));
  // The notes may have figures that change, such as the free room.
  if (std::ranges::equal(steps, advice_told_, {}, &Step::command, &Step::command)) {
    return;
  }
  for (const Step& step : steps) {
    tasks_.tell({.kind = Event::Kind::warning,
                 .store = view_.store.root,
                 .message = about_watching::Advice{step}});
  }
  advice_told_ = std::move(steps);
}

void WatchedStore::start_protecting(LoopTime& time, const RecentChanges& recent) {
  if (!options().protect || is_protecting_ || protection_wanted_since_ == kNever || !exists() ||
      !time.has_reached(protection_pauses_.end()) ||
      (has_unread_ && !time.has_reached(protection_wanted_since_ + kLongestWaitForProtection))) {
    return;
  }
  is_protecting_ = true;
  protection_wanted_since_ = kNever;
  std::erase_if(protected_, [&](const StorePath& path) { return ledger_.find(path) == nullptr; });
  repair::ProtectOptions chosen = *options().protect;
  chosen.lock_share = lock_share_;
  chosen.known_intact = protected_;
  send([known = knowledge(recent),
        chosen](Resources& resources) { return protect(resources, known, chosen); },
       [this](const std::optional<Protection>& protection) {
         is_protecting_ = false;
         if (protection) {
           take_protection(*protection);
         }
         if (protection && protection->errors.empty()) {
           protection_pauses_ = {};
         } else {
           protection_pauses_.begin_next(Clock::now());
           protection_wanted_since_ = Clock::now();
         }
       });
}

void WatchedStore::take_protection(const Protection& protection) {
  for (const repair::ProtectedFile& file : protection.files) {
    if (file.digest) {
      protected_.insert(file.path);
    }
    if (file.is_new) {
      tasks_.tell({Event::Kind::made_safe, view_.store.root, file.path.text(), file.digest});
    }
  }
  // One failure may only mean that a file was removed meanwhile.
  if (!protection.errors.empty() && protection_pauses_.count() == 1) {
    tasks_.warn(protection.errors.front());
  }
}

}  // namespace blobcheck::watch
