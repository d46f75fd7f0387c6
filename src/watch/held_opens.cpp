#include "watch/held_opens.h"

#include "engine/engine.h"

namespace blobcheck::watch {

using policy::Ruling;

void HeldOpens::advance() {
  for (auto& [id, open] : opens_) {
    if (open.is_decided) {
      continue;
    }
    const bool was_suspect = open.is_suspect();
    const std::optional<OpenDecision> decision = decide(open);
    open.is_decided = decision.has_value();
    if (decision || (open.is_suspect() && !was_suspect)) {
      tasks_.guard()->decide(id, decision.value_or(OpenDecision::deny_at_deadline));
    }
  }
}

void HeldOpens::take(const Guard::Update& update) {
  PendingOpen& open = opens_[update.open.id];
  if (update.kind == Guard::Update::Kind::held) {
    open = {.held = update.open, .received_at = tasks_.now(), .subject = std::move(open.subject)};
  } else {
    report_end(open, update);
    opens_.erase(update.open.id);
  }
}

void HeldOpens::report_end(PendingOpen& open, const Guard::Update& update) {
  const bool was_denied = update.kind == Guard::Update::Kind::denied;
  if (!was_denied && update.why_no_verdict.empty() && !open.has_no_verdict) {
    return;
  }
  Event& event = open.subject;
  event.kind = was_denied ? Event::Kind::refused : Event::Kind::unverified;
  event.pid = update.open.pid;
  if (event.path.empty()) {
    event.path = update.open.name();
  }
  if (!event.finding) {
    const bool is_for_evidence = was_denied && !open.evidence_of_damage.empty();
    event.finding = {.kind = FindingKind::not_reached,
                     .path = event.path,
                     .message = is_for_evidence ? open.evidence_of_damage : update.why_no_verdict,
                     .digest = event.digest};
  }
  tasks_.emit(std::move(event));
}

Ruling HeldOpens::ask_stores(PendingOpen& open, WatchedStore::Match match) {
  for (const auto& [key, owned] : stores_) {
    if (const Ruling ruling = owned.store->rule_on(open, match); ruling != Ruling::not_here) {
      return ruling;
    }
  }
  return Ruling::not_here;
}

std::optional<OpenDecision> HeldOpens::decide(PendingOpen& open) {
  Ruling ruling = ask_stores(open, WatchedStore::Match::by_name);
  // An open that used a blob's name is judged as that blob, wherever its file has gone since.
  if (ruling == Ruling::not_here && !open.needs_own_verdict) {
    ruling = waits_for_scan(open) ? Ruling::wait : ask_stores(open, WatchedStore::Match::by_inode);
  }
  switch (ruling) {
    case Ruling::not_here:
      return decide_for_unknown_file(open);
    case Ruling::wait:
    case Ruling::wait_for_new_hash:
      break;
    case Ruling::intact:
      return OpenDecision::check_again;
    case Ruling::harmless:
      return OpenDecision::allow;
    case Ruling::modified:
      return decide_for_modified_file(open);
    case Ruling::damaged:
      return OpenDecision::deny;
    case Ruling::no_verdict:
      return without_verdict(open);
  }
  return std::nullopt;
}

// A power cut also leaves a new mtime, with only zeros behind it. The store then rules again.
std::optional<OpenDecision> HeldOpens::decide_for_modified_file(PendingOpen& open) {
  if (open.is_all_zero.has_value()) {
    return OpenDecision::allow;
  }
  if (!std::exchange(open.is_being_tested_for_zeros, true)) {
    tasks_.start([path = open.held.lasting_path](
                     Resources& resources) { return holds_only_zeros(path, resources.stop); },
                 [this, id = open.held.id](const bool* is_all_zero) {
                   if (const auto found = opens_.find(id); found != opens_.end()) {
                     found->second.is_all_zero = is_all_zero != nullptr && *is_all_zero;
                   }
                 });
  }
  return std::nullopt;
}

OpenDecision HeldOpens::without_verdict(PendingOpen& open) const {
  open.has_no_verdict = true;
  return tasks_.options().guard->is_strict ? OpenDecision::deny : OpenDecision::allow;
}

void HeldOpens::probe(PendingOpen& open) {
  tasks_.start(
      [path = open.held.lasting_path, digest = open.subject.digest.value()](Resources& resources) {
        return engine::Engine({}, resources.context(resources.options.reading, nullptr))
            .probe(path, digest);
      },
      [this, id = open.held.id](const engine::Outcome* outcome) {
        const auto found = opens_.find(id);
        if (found == opens_.end()) {
          return;
        }
        PendingOpen& waiting = found->second;
        if (outcome != nullptr && outcome->is_intact()) {
          waiting.decision_of_probe = OpenDecision::allow;
          return;
        }
        const bool is_wrong =
            outcome != nullptr && outcome->status == engine::Outcome::Status::mismatch;
        waiting.decision_of_probe = is_wrong ? OpenDecision::deny : without_verdict(waiting);
        waiting.subject.finding = {
            .kind = is_wrong ? FindingKind::digest_mismatch : FindingKind::unstable,
            .path = waiting.subject.path,
            .message =
                "the file that was being opened failed verification, and has since been moved or "
                "replaced. Open it again",
            .digest = waiting.subject.digest};
      });
}

std::optional<OpenDecision> HeldOpens::decide_for_unknown_file(PendingOpen& open) {
  // It was replaced by a good copy or moved to quarantine, but the open has found it already.
  if (open.is_damaged) {
    return OpenDecision::deny;
  }
  for (const auto& [key, owned] : stores_) {
    if (!open.is_matched && !open.needs_own_verdict &&
        !owned.location->knows_as_no_blob(open.held.name())) {
      owned.store->identify_by_name(open);
    }
  }
  if (open.needs_own_verdict && open.subject.digest) {
    if (!std::exchange(open.is_being_probed, true)) {
      probe(open);
    }
    return open.decision_of_probe;
  }
  return OpenDecision::allow;
}

bool HeldOpens::waits_for_scan(const PendingOpen& open) {
  const auto is_near = [&](const WatchedLocation& location) {
    return location.guards(open.held.file.device);
  };
  const bool is_near_any = std::ranges::any_of(locations_, is_near);
  bool must_wait = false;
  for (WatchedLocation& location : locations_) {
    // A location on another disk may hang.
    if (!location.is_dormant() && (!is_near_any || is_near(location) || !location.is_ready()) &&
        !location.knows_as_no_blob(open.held.name())) {
      must_wait |= location.hurry_for(open);
    }
  }
  return must_wait;
}

}  // namespace blobcheck::watch
