#include "state/history_format.h"

#include <algorithm>
#include <array>
#include <utility>

#include "state/envelope.h"

namespace blobcheck::state {
namespace {

constexpr unsigned kHistoryVersion = 1;
constexpr std::size_t kSmallestField = 8;
// A value is stored as its place in one of these, so none may be reordered.
constexpr std::array kStoredVerdicts{Verdict::clean, Verdict::damaged, Verdict::incomplete};
constexpr std::array kStoredCoverages{Coverage::whole, Coverage::part, Coverage::named_files};
constexpr std::array kStoredEvents{Event::Kind::damaged, Event::Kind::repaired,
                                   Event::Kind::quarantined, Event::Kind::refused};

template <typename Table>
void put_choice(Encoder& out, const Table& table, typename Table::value_type value) {
  out.number(static_cast<std::uint64_t>(std::ranges::find(table, value) - table.begin()));
}

template <typename Table>
auto take_choice(Decoder& in, const Table& table) {
  const std::uint64_t place = in.number();
  if (place >= table.size()) {
    throw FormatError();
  }
  return table[place];
}

template <typename Element, typename Put>
void put_list(Encoder& out, const std::vector<Element>& list, const Put& put) {
  out.number(list.size());
  std::ranges::for_each(list, put);
}

template <typename Take>
auto take_list(Decoder& in, const Take& take) {
  std::vector<decltype(take())> list;
  for (std::size_t left = in.count(kSmallestField); left > 0; --left) {
    list.push_back(take());
  }
  return list;
}

std::int64_t take_seconds(Decoder& in) {
  constexpr std::int64_t kYear9999 = 253'370'764'800;
  const std::int64_t seconds = in.time();
  if (seconds < 0 || seconds > kYear9999) {
    throw FormatError();
  }
  return seconds;
}

void put_paths(Encoder& out, const std::vector<StorePath>& paths) {
  put_list(out, paths, [&](const StorePath& path) { out.text(path.text()); });
}

std::vector<StorePath> take_paths(Decoder& in) {
  return take_list(in, [&] {
    const auto path = StorePath::parse(in.text());
    if (!path) {
      throw FormatError();
    }
    return *path;
  });
}

void put_store(Encoder& out, const LastVerdict& last) {
  out.text(last.path.string());
  out.text(last.real_path.string());
  out.text(last.kind);
  put_choice(out, kStoredVerdicts, last.verdict);
  out.time(last.checked);
  put_choice(out, kStoredCoverages, last.coverage);
  out.flag(last.is_gone);
  put_list(out, last.damaged, [&](const std::string& path) { out.text(path); });
  out.time(last.damage_seen_ns);
  put_paths(out, last.own_parents);
  const Holdings& holdings = last.holdings;
  out.number(holdings.models);
  out.number(holdings.bytes);
  out.number(holdings.protected_bytes);
  out.number(holdings.protected_elsewhere.value_or(0));
  for (const SpareFiles* const spare : {&holdings.orphans, &holdings.partials}) {
    put_paths(out, spare->listed);
    out.number(spare->others.files);
    out.number(spare->others.bytes);
  }
  out.flag(holdings.is_pruned);
}

LastVerdict take_store(Decoder& in) {
  LastVerdict last;
  last.path = in.text();
  last.real_path = in.text();
  last.kind = in.text();
  last.verdict = take_choice(in, kStoredVerdicts);
  last.checked = take_seconds(in);
  last.coverage = take_choice(in, kStoredCoverages);
  last.is_gone = in.flag();
  last.damaged = take_list(in, [&] { return in.text(); });
  last.damage_seen_ns = in.time();
  last.own_parents = take_paths(in);
  Holdings& holdings = last.holdings;
  holdings.models = in.number();
  holdings.bytes = in.number();
  holdings.protected_bytes = in.number();
  holdings.protected_elsewhere = in.number();
  for (SpareFiles* const spare : {&holdings.orphans, &holdings.partials}) {
    spare->listed = take_paths(in);
    spare->others.files = in.number();
    spare->others.bytes = in.number();
  }
  holdings.is_pruned = in.flag();
  return last;
}

}  // namespace

std::string encode(const Verdicts& verdicts) {
  Encoder out("verdicts", kHistoryVersion);
  put_list(out, verdicts.stores, [&](const LastVerdict& last) { put_store(out, last); });
  put_list(out, verdicts.paths, [&](const CheckedPath& checked) {
    out.text(checked.path.string());
    put_choice(out, kStoredVerdicts, checked.verdict);
    out.time(checked.checked);
  });
  return std::move(out).sealed();
}

Verdicts decode_verdicts(std::string_view file) {
  Decoder in(file, "verdicts", kHistoryVersion);
  Verdicts verdicts;
  verdicts.stores = take_list(in, [&] { return take_store(in); });
  verdicts.paths = take_list(in, [&] {
    CheckedPath checked;
    checked.path = in.text();
    checked.verdict = take_choice(in, kStoredVerdicts);
    checked.checked = take_seconds(in);
    return checked;
  });
  return verdicts;
}

std::string encode(const std::vector<PastEvent>& events) {
  Encoder out("events", kHistoryVersion);
  put_list(out, events, [&](const PastEvent& event) {
    put_choice(out, kStoredEvents, event.kind);
    out.time(event.time);
    out.text(event.store);
    out.text(event.path);
    out.text(event.digest);
    out.text(event.models);
  });
  return std::move(out).sealed();
}

std::vector<PastEvent> decode_events(std::string_view file) {
  Decoder in(file, "events", kHistoryVersion);
  return take_list(in, [&] {
    PastEvent event;
    event.kind = take_choice(in, kStoredEvents);
    event.time = take_seconds(in);
    event.store = in.text();
    event.path = in.text();
    event.digest = in.text();
    event.models = in.text();
    return event;
  });
}

}  // namespace blobcheck::state
