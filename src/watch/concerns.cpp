#include "watch/concerns.h"

#include "domain/messages/watching.h"
#include "repair/damaged_blob.h"

namespace blobcheck::watch {
namespace {

// The others pass by themselves, or are no fault.
bool is_worth_telling(const Finding& finding) {
  return finding.severity() != Severity::notice && finding.kind != FindingKind::not_reached &&
         finding.kind != FindingKind::unstable;
}

const Action* failure_in(const Finding& finding) {
  const auto failure = std::ranges::find_if(finding.actions, [](const Action& action) {
    return action.kind == Action::Kind::not_repaired || action.kind == Action::Kind::not_moved;
  });
  return failure == finding.actions.end() ? nullptr : &*failure;
}

}  // namespace

Concern& Concerns::raise(const std::string& path, Finding finding, bool is_from_judgement) {
  Concern& concern = by_path_[path];
  if (concern.since == kLongAgo || concern.is_repaired || concern.finding.kind != finding.kind) {
    concern.since = Clock::now();
  }
  if (std::exchange(concern.is_repaired, false)) {
    concern.told.reset();
  }
  if (is_from_judgement && std::exchange(concern.was_quarantined, false)) {
    concern.told.reset();  // It is another file.
  }
  if (concern.finding.modified != finding.modified) {
    concern.told.reset();
    concern.as_left.reset();
  }
  concern.finding = std::move(finding);
  concern.is_from_judgement = is_from_judgement;
  return concern;
}

void Concerns::take_review(const StoreReport& report, Moment began,
                           const std::function<bool(const std::string&)>& has_own_verdict) {
  const auto is_beyond_review = [&](const std::string& path) {
    const Concern* const concern = find(path);
    return has_own_verdict(path) ||
           (concern != nullptr && (concern->is_being_repaired || concern->last_try_ended > began));
  };
  std::set<std::string_view> standing;
  for (const Finding& finding : report.findings) {
    if (is_worth_telling(finding) && standing.insert(finding.path).second &&
        !is_beyond_review(finding.path)) {
      raise(finding.path, finding, false);
    }
  }
  std::erase_if(by_path_, [&](const auto& one) {
    return !standing.contains(one.first) && !is_beyond_review(one.first);
  });
}

void Concerns::take_repairing(const RepairOrder& order, const StoreReport& report) {
  for (const std::string& path : order.paths) {
    if (Concern* const concern = find(path)) {
      concern->is_being_repaired = false;
      ++concern->passing_failures;
      concern->last_try_ended = Clock::now();
      concern->pauses.begin_next(concern->last_try_ended);
    }
  }
  for (const Finding& finding : report.findings) {
    Concern* const concern = order.paths.contains(finding.path) ? find(finding.path) : nullptr;
    if (finding.repaired) {
      tell(Event::Kind::repaired, finding);
    }
    if (concern != nullptr && finding.repaired) {
      concern->is_repaired = true;
      concern->passing_failures = 0;
      concern->as_left.reset();
    } else if (concern != nullptr && finding.severity() != Severity::notice &&
               finding.kind != FindingKind::not_reached) {
      note_failure(*concern, finding);
    }
    if (!finding.repaired && finding.quarantined_to) {
      tell(Event::Kind::quarantined, finding);
    }
  }
  for (const Message& error : report.errors) {
    tasks_.warn(error);
  }
}

void Concerns::note_failure(Concern& concern, const Finding& left) {
  const Action* const failure = failure_in(left);
  const Action* const earlier = concern.as_left ? failure_in(*concern.as_left) : nullptr;
  if (failure != nullptr && (earlier == nullptr || earlier->failure != failure->failure)) {
    tasks_.tell({.kind = Event::Kind::warning,
                 .store = root_,
                 .path = left.path,
                 .message = about_watching::WillTryAgain{failure->kind, failure->detail}});
  }
  concern.was_quarantined |= left.quarantined_to.has_value();
  concern.as_left = left;
  if (failure != nullptr && failure->failure != RepairFailure::temporary) {
    concern.passing_failures = 0;
  }
}

void Concerns::tell_once(Concern& concern) {
  const Finding& finding = concern.finding;
  const bool is_our_doing = concern.was_quarantined && finding.kind == FindingKind::missing;
  if (std::exchange(concern.told, finding.kind) != finding.kind && !is_our_doing) {
    tell(finding.severity() == Severity::damage ? Event::Kind::damaged : Event::Kind::unverified,
         finding);
  }
}

void Concerns::tell(Event::Kind kind, const Finding& finding) {
  tasks_.tell({kind, root_, finding.path, finding.digest, finding});
}

Concern* Concerns::find(const std::string& path) {
  const auto found = by_path_.find(path);
  return found == by_path_.end() ? nullptr : &found->second;
}

std::map<std::string, Finding> Concerns::tried() const {
  std::map<std::string, Finding> findings;
  for (const auto& [path, concern] : by_path_) {
    if (concern.as_left) {
      findings.emplace(path, *concern.as_left);
    }
  }
  return findings;
}

bool Concerns::calls_for_action(const Concern& concern) const {
  const Finding& finding = concern.finding;
  // People edit, move and delete plain files on purpose, and nobody is there to ask.
  const bool was_removed = concern.is_of_plain_file && (finding.kind == FindingKind::missing ||
                                                        finding.kind == FindingKind::not_a_file);
  if (finding.is_users_change() || was_removed) {
    return false;
  }
  if (!tasks_.options().repair) {
    return tasks_.options().quarantine && !concern.is_spared && concern.is_from_judgement &&
           finding.severity() == Severity::damage;
  }
  return concern.is_from_judgement ? repair::calls_for_repair(finding)
                                   : finding.kind == FindingKind::missing ||
                                         finding.kind == FindingKind::manifest_invalid;
}

}  // namespace blobcheck::watch
