#include "watch/held_opens.h"

#include "domain/messages/watching.h"

namespace blobcheck::watch {

using Match = WatchedStore::Match;
using Ruling = WatchedStore::Ruling;
using Word = Guard::Word;

void HeldOpens::tend() {
  Guard* const guard = tasks_.guard();
  if (guard == nullptr) {
    return;
  }
  for (const Guard::News& news : guard->take_news()) {
    take(news);
  }
  for (auto& [id, open] : opens_) {
    if (open.is_answered) {
      continue;
    }
    const bool was_suspect = open.is_suspect();
    const std::optional<Word> word = decide(open);
    open.is_answered = word.has_value();
    if (word || (open.is_suspect() && !was_suspect)) {
      guard->say(id, word.value_or(Word::refuse_at_deadline));
    }
  }
}

void HeldOpens::take(const Guard::News& news) {
  PendingOpen& open = opens_[news.open.id];
  if (news.kind == Guard::News::Kind::held) {
    open = {.held = news.open, .subject = std::move(open.subject)};
  } else {
    tell_of_end(open, news);
    opens_.erase(news.open.id);
  }
}

void HeldOpens::tell_of_end(PendingOpen& open, const Guard::News& news) {
  const bool was_refused = news.kind == Guard::News::Kind::refused;
  if (!was_refused && news.why_no_verdict.empty() && !open.has_no_verdict) {
    return;
  }
  Event& event = open.subject;
  event.kind = was_refused ? Event::Kind::refused : Event::Kind::unverified;
  event.pid = news.open.pid;
  event.path = event.path.empty() ? news.open.name() : event.path;
  if (!event.finding) {
    const bool is_for_evidence = was_refused && !open.evidence_of_damage.empty();
    event.finding = {.kind = FindingKind::not_reached,
                     .path = event.path,
                     .message = is_for_evidence ? open.evidence_of_damage : news.why_no_verdict,
                     .digest = event.digest};
  }
  tasks_.tell(std::move(event));
}

Ruling HeldOpens::ask_stores(PendingOpen& open, Match match) {
  for (const auto& [key, owned] : stores_) {
    if (const Ruling ruling = owned.store->rule_on(open, match); ruling != Ruling::not_here) {
      return ruling;
    }
  }
  return Ruling::not_here;
}

std::optional<Word> HeldOpens::decide(PendingOpen& open) {
  Ruling ruling = ask_stores(open, Match::by_name);
  // An open that used a blob's name is judged as that blob, wherever its file has gone since.
  if (ruling == Ruling::not_here && !open.needs_own_verdict) {
    ruling = waits_for_look(open.held) ? Ruling::wait : ask_stores(open, Match::by_inode);
  }
  switch (ruling) {
    case Ruling::not_here:
      return decide_for_unknown_file(open);
    case Ruling::wait:
      break;
    case Ruling::intact:
      return Word::ask_again;
    case Ruling::harmless:
      return Word::let_through;
    case Ruling::modified:
      return decide_for_modified_file(open);
    case Ruling::damaged:
      return Word::refuse;
    case Ruling::no_verdict:
      return without_verdict(open);
  }
  return std::nullopt;
}

// A power cut also leaves a new mtime, with only zeros behind it. The store then rules again.
std::optional<Word> HeldOpens::decide_for_modified_file(PendingOpen& open) {
  if (open.is_all_zero.has_value()) {
    return Word::let_through;
  }
  if (!std::exchange(open.is_being_searched_for_data, true)) {
    tasks_.send([path = open.held.lasting_path](
                    Resources& resources) { return holds_only_zeros(path, resources.stop); },
                [this, id = open.held.id](std::optional<bool> is_all_zero) {
                  if (const auto found = opens_.find(id); found != opens_.end()) {
                    found->second.is_all_zero = is_all_zero.value_or(false);
                  }
                });
  }
  return std::nullopt;
}

Word HeldOpens::without_verdict(PendingOpen& open) const {
  open.has_no_verdict = true;
  return tasks_.options().guard->is_strict ? Word::refuse : Word::let_through;
}

void HeldOpens::probe(PendingOpen& open) {
  tasks_.send(
      [path = open.held.lasting_path, digest = open.subject.digest.value()](Resources& resources) {
        return engine::Engine({}, resources.context(resources.options.reading, nullptr))
            .probe(path, digest);
      },
      [this, id = open.held.id](const std::optional<engine::Outcome>& outcome) {
        const auto found = opens_.find(id);
        if (found == opens_.end()) {
          return;
        }
        PendingOpen& waiting = found->second;
        if (outcome && outcome->is_intact()) {
          waiting.word_of_probe = Word::let_through;
          return;
        }
        const bool is_wrong = outcome && outcome->status == engine::Outcome::Status::wrong;
        waiting.word_of_probe = is_wrong ? Word::refuse : without_verdict(waiting);
        waiting.subject.finding = {
            .kind = is_wrong ? FindingKind::digest_mismatch : FindingKind::unstable,
            .path = waiting.subject.path,
            .message = about_watching::Plain::replaced_while_open_waited,
            .digest = waiting.subject.digest};
      });
}

std::optional<Word> HeldOpens::decide_for_unknown_file(PendingOpen& open) {
  // It has lost its name to a good copy or to quarantine, but the open has found it already.
  if (open.is_damaged) {
    return Word::refuse;
  }
  for (const auto& [key, owned] : stores_) {
    if (!open.is_noted && !open.needs_own_verdict &&
        !owned.place->last_look().names_of_no_blob.contains(open.held.name())) {
      owned.store->identify_by_name(open);
    }
  }
  if (open.needs_own_verdict && open.subject.digest) {
    if (!std::exchange(open.is_being_probed, true)) {
      probe(open);
    }
    return open.word_of_probe;
  }
  return Word::let_through;
}

bool HeldOpens::waits_for_look(const HeldOpen& open) {
  const auto is_near = [&](const WatchedPlace& place) {
    return place.last_look().devices.contains(open.file.device);
  };
  const bool is_near_any = std::ranges::any_of(places_, is_near);
  bool must_wait = false;
  for (WatchedPlace& place : places_) {
    // A place on another disk may hang.
    if (!place.is_dormant() && (!is_near_any || is_near(place) || !place.is_steady()) &&
        !place.last_look().names_of_no_blob.contains(open.name())) {
      must_wait |= place.hurry_for(open);
    }
  }
  return must_wait;
}

}  // namespace blobcheck::watch
