// What only a watch's page has: how much is protected, the quarantine, and the history.

#include <fmt/format.h>

#include <algorithm>

#include "base/shell.h"
#include "base/units.h"
#include "domain/history.h"
#include "report/html/markup.h"
#include "report/phrases.h"
#include "report/status.h"

namespace blobcheck::report::html {
namespace {

constexpr std::size_t kMostEventsOnPage = 50;

std::string_view event_tone(Event::Kind kind) {
  if (kind == Event::Kind::repaired) {
    return "good";
  }
  return kind == Event::Kind::quarantined ? "unsure" : "bad";
}

}  // namespace

std::string recent_repairs(const Report& report) {
  if (!report.history) {
    return "";
  }
  const auto count = static_cast<std::uint64_t>(std::ranges::count_if(
      *report.history,
      [&](const PastEvent& event) { return event.is_recent_repair(report.started); }));
  return count == 0 ? "" : fmt::format("; {} repaired in the last 7 days", counted(count, "file"));
}

std::string upkeep_of(const StoreReport& store) {
  if (!store.facts) {
    return "";
  }
  std::string out;
  if (const auto& holdings = store.facts->holdings; holdings && holdings->bytes > 0) {
    const std::uint64_t covered =
        std::max(holdings->protected_bytes, holdings->protected_elsewhere.value_or(0));
    out += "<h4>Protection</h4>" + element("p", "", protection_text(covered, holdings->bytes));
  }
  out += "<h4>Quarantine</h4>";
  if (store.facts->quarantine.files == 0) {
    return out + "<p>empty</p>\n";
  }
  return out + element("p", "", amount_text(store.facts->quarantine) + ". To free that:") +
         element("pre", "", shell_line({"blobcheck", "quarantine", "purge", store.path})) + '\n';
}

std::string history_section(const Report& report) {
  if (!report.history) {
    return "";
  }
  const std::vector<PastEvent>& events = *report.history;
  std::string out = "<section id=\"history\"><header><h3>History</h3></header>";
  if (events.empty()) {
    return out + "<p>No damage is on record.</p></section>\n";
  }
  out += "<table><tr><th>Event<th>File<th class=\"number\">Time\n";
  const std::size_t shown = std::min(events.size(), kMostEventsOnPage);
  for (std::size_t i = 1; i <= shown; ++i) {
    const PastEvent& event = events[events.size() - i];
    out += fmt::format("<tr><td>{}<td>{}{}{}\n", badge(event_tone(event.kind), name_of(event.kind)),
                       element("b", "", event.models),
                       element("p", "path", event.store + '/' + event.path),
                       element("td", "number", readable_time(event.time)));
  }
  out += "</table>";
  if (shown < events.size()) {
    out += element("p", "faint",
                   fmt::format("Not shown: {}. blobcheck status --format json lists them.",
                               counted(events.size() - shown, "earlier event")));
  }
  return out + "</section>\n";
}

}  // namespace blobcheck::report::html
