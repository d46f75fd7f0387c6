#include "watch/held_opens.h"

namespace blobcheck::watch {

using Word = Guard::Word;

void HeldOpens::tend() {
  Guard* const guard = errands_.guard();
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
    const bool was_damaged = open.is_damaged;
    const std::optional<Word> word = decide(open);
    open.is_answered = word.has_value();
    if (word || open.is_damaged != was_damaged) {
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
  event.path = event.path.empty() ? news.open.name : event.path;
  if (!event.finding) {
    event.finding = {.kind = FindingKind::not_reached,
                     .path = event.path,
                     .message = news.why_no_verdict,
                     .digest = event.digest};
  }
  errands_.tell(std::move(event));
}

std::optional<Word> HeldOpens::decide(PendingOpen& open) {
  using Ruling = WatchedStore::Ruling;
  for (const auto& [key, owned] : stores_) {
    switch (owned.store->rule_on(open)) {
      case Ruling::not_here:
        continue;
      case Ruling::wait:
        return std::nullopt;
      case Ruling::sound:
        return Word::ask_again;
      case Ruling::harmless:
        return Word::let_through;
      case Ruling::damaged:
        return Word::refuse;
      case Ruling::no_verdict:
        open.has_no_verdict = true;
        return errands_.options().guard->is_strict ? Word::refuse : Word::let_through;
    }
  }
  return decide_for_unknown_file(open);
}

std::optional<Word> HeldOpens::decide_for_unknown_file(PendingOpen& open) {
  // It has lost its name to a good copy or to quarantine, but the open has found it already.
  if (open.is_damaged) {
    return Word::refuse;
  }
  const auto is_near = [&](const WatchedPlace& place) {
    return place.last_look().devices.contains(open.held.file.device);
  };
  const bool is_near_any = std::ranges::any_of(places_, is_near);
  bool must_wait = false;
  for (WatchedPlace& place : places_) {
    // A place on another disk may hang.
    if (!place.is_dormant() && (!is_near_any || is_near(place) || !place.is_steady()) &&
        !place.last_look().names_of_no_blob.contains(open.held.name)) {
      must_wait |= place.hurry_for(open.held);
    }
  }
  return must_wait ? std::nullopt : std::optional(Word::let_through);
}

}  // namespace blobcheck::watch
