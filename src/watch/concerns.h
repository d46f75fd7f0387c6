#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "watch/background_tasks.h"
#include "watch/store_tasks.h"

namespace blobcheck::watch {

// One thing that is wrong in a store, from when it is first seen until it is gone.
struct Concern {
  Finding finding;
  bool is_from_judgement = false;  // Or else a review found it.
  bool is_spared = false;          // It must stay within its owner's reach, though it is damaged.
  bool is_of_plain_file = false;
  Moment since = kLongAgo;
  std::optional<FindingKind> told;
  bool is_being_repaired = false;
  bool is_repaired = false;  // A look has yet to bear that out.
  bool was_quarantined = false;
  std::optional<Finding> as_left;  // By the last try, if that failed.
  Moment last_try_ended = kLongAgo;
  std::size_t passing_failures = 0;  // In a row, such as a lock that another holds.
  Pauses pauses;
};

// Tells of each concern once, and of what is done about it.
class Concerns {
 public:
  Concerns(BackgroundTasks& tasks, Path root) : tasks_(tasks), root_(std::move(root)) {}

  // `path` is the finding's, or that of the blob which it is in the way of.
  Concern& raise(const std::string& path, Finding finding, bool is_from_judgement);
  void drop(const std::string& path) { by_path_.erase(path); }
  // `has_own_verdict` says which paths the review has no say on.
  void take_review(const StoreReport& report, Moment began,
                   const std::function<bool(const std::string&)>& has_own_verdict);
  void take_repairing(const RepairOrder& order, const StoreReport& report);

  void tell_once(Concern& concern);
  // Null if there is none.
  Concern* find(const std::string& path);
  std::map<std::string, Concern>& all() { return by_path_; }
  [[nodiscard]] std::map<std::string, Finding> tried() const;
  // Whether the options ask for anything to be done about it.
  [[nodiscard]] bool calls_for_action(const Concern& concern) const;

 private:
  void tell(Event::Kind kind, const Finding& finding);
  void note_failure(Concern& concern, const Finding& left);

  BackgroundTasks& tasks_;
  Path root_;
  std::map<std::string, Concern> by_path_;
};

}  // namespace blobcheck::watch
