#include "watch/open_faults.h"

#include "watch/policy.h"

namespace blobcheck::watch {
namespace {

const Action* failed_action_in(const Finding& finding) {
  const auto failed = std::ranges::find_if(finding.actions, [](const Action& action) {
    return action.kind == Action::Kind::not_repaired || action.kind == Action::Kind::not_moved;
  });
  return failed == finding.actions.end() ? nullptr : &*failed;
}

}  // namespace

OpenFault& OpenFaults::raise(const std::string& path, Finding finding, bool is_from_hash) {
  OpenFault& fault = by_path_[path];
  if (fault.since == kLongAgo || fault.is_repaired || fault.finding.kind != finding.kind) {
    fault.since = tasks_.now();
  }
  if (std::exchange(fault.is_repaired, false)) {
    fault.reported_as.reset();
  }
  if (is_from_hash && std::exchange(fault.was_quarantined, false)) {
    fault.reported_as.reset();  // It is another file.
  }
  if (fault.finding.modified != finding.modified) {
    fault.reported_as.reset();
    fault.after_failed_repair.reset();
  }
  fault.finding = std::move(finding);
  fault.is_from_hash = is_from_hash;
  return fault;
}

void OpenFaults::take_review(const StoreReport& report, Moment listed_at,
                             const std::function<bool(const std::string&)>& is_hashed) {
  const auto is_beyond_review = [&](const std::string& path) {
    const OpenFault* const fault = find(path);
    return is_hashed(path) ||
           (fault != nullptr && (fault->is_being_repaired || fault->last_try_ended > listed_at));
  };
  std::set<std::string_view> standing;
  for (const Finding& finding : report.findings) {
    if (policy::is_worth_reporting(finding) && standing.insert(finding.path).second &&
        !is_beyond_review(finding.path)) {
      raise(finding.path, finding, false).listed_at = listed_at;
    }
  }
  std::erase_if(by_path_, [&](const auto& one) {
    return !standing.contains(one.first) && !is_beyond_review(one.first);
  });
}

void OpenFaults::take_repair(const RepairBatch& batch, const StoreReport& report) {
  std::set<std::string_view> repaired;
  for (const Finding& finding : report.findings) {
    if (finding.repaired) {
      repaired.insert(finding.path);
    }
  }
  for (const std::string& path : batch.paths) {
    OpenFault* const fault = find(path);
    if (fault == nullptr) {
      continue;
    }
    fault->is_being_repaired = false;
    fault->needs_server = batch.is_first_pass && !repaired.contains(path);
    if (!fault->needs_server) {
      ++fault->temporary_failures;
      fault->last_try_ended = tasks_.now();
      policy::back_off(fault->retry, fault->last_try_ended);
    }
  }
  for (const Finding& finding : report.findings) {
    OpenFault* const fault = batch.paths.contains(finding.path) ? find(finding.path) : nullptr;
    if (finding.repaired) {
      emit(Event::Kind::repaired, finding);
    }
    if (fault != nullptr && finding.repaired) {
      fault->is_repaired = true;
      fault->temporary_failures = 0;
      fault->after_failed_repair.reset();
    } else if (fault != nullptr && !fault->needs_server && finding.severity() != Severity::notice &&
               finding.kind != FindingKind::not_reached) {
      note_failure(*fault, finding);
    }
    if (!finding.repaired && finding.quarantined_to) {
      emit(Event::Kind::quarantined, finding);
    }
  }
  for (const std::string& error : report.errors) {
    tasks_.warn(error);
  }
}

void OpenFaults::note_failure(OpenFault& fault, const Finding& left) {
  const Action* const failed = failed_action_in(left);
  const Action* const earlier =
      fault.after_failed_repair ? failed_action_in(*fault.after_failed_repair) : nullptr;
  if (failed != nullptr && (earlier == nullptr || earlier->failure != failed->failure)) {
    const std::string lead =
        failed->kind == Action::Kind::not_moved ? "not moved: " : "not repaired: ";
    tasks_.emit({.kind = Event::Kind::warning,
                 .store = root_,
                 .path = left.path,
                 .message = lead + failed->detail +
                            "; the watch will try again, with a longer pause each time"});
  }
  if (failed != nullptr && failed->failure != RepairFailure::temporary) {
    fault.temporary_failures = 0;
  }
  fault.was_quarantined |= left.quarantined_to.has_value();
  fault.after_failed_repair = left;
}

void OpenFaults::report_once(OpenFault& fault) {
  const Finding& finding = fault.finding;
  const bool is_our_doing = fault.was_quarantined && finding.kind == FindingKind::missing;
  if (std::exchange(fault.reported_as, finding.kind) != finding.kind && !is_our_doing) {
    const bool is_damage = finding.severity() == Severity::damage;
    Event event{is_damage ? Event::Kind::damaged : Event::Kind::unverified, root_, finding.path,
                finding.digest, finding};
    event.is_users_doing = fault.is_users_doing();
    tasks_.emit(std::move(event));
  }
}

void OpenFaults::emit(Event::Kind kind, const Finding& finding) {
  tasks_.emit({kind, root_, finding.path, finding.digest, finding});
}

OpenFault* OpenFaults::find(const std::string& path) {
  const auto found = by_path_.find(path);
  return found == by_path_.end() ? nullptr : &found->second;
}

std::map<std::string, Finding> OpenFaults::failed_repairs() const {
  std::map<std::string, Finding> findings;
  for (const auto& [path, fault] : by_path_) {
    if (fault.after_failed_repair) {
      findings.emplace(path, *fault.after_failed_repair);
    }
  }
  return findings;
}

}  // namespace blobcheck::watch
