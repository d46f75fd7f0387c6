#include "report/status.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/escape.h"
#include "base/shell.h"
#include "base/units.h"
#include "report/json.h"
#include "report/phrases.h"

namespace blobcheck::report {
namespace {

using StatusJson = nlohmann::ordered_json;
using Presence = StoreStatus::Presence;

constexpr std::size_t kStoresOnScreen = 5;
constexpr std::size_t kEventsOnScreen = 4;
constexpr std::size_t kLongestCommandOnScreen = 400;

struct RoomKind {
  const char* key;
  const char* title;
  Reclaimable StoreStatus::*member;
};
constexpr std::array<RoomKind, 3> kRoomKinds{{
    {"quarantine", "quarantine", &StoreStatus::quarantine},
    {"orphan", "orphans, which no model uses", &StoreStatus::orphans},
    {"partial", "unfinished downloads", &StoreStatus::partials},
}};

std::string screen_line(const std::string& text) {
  return printable(text) + '\n';
}

std::string age_text(std::int64_t time, std::int64_t now) {
  constexpr std::uint64_t kMinute = 60;
  constexpr std::uint64_t kHour = 60 * kMinute;
  constexpr std::uint64_t kDay = 24 * kHour;
  if (time > now + 60) {
    return "at " + format_time(time);
  }
  const auto age = static_cast<std::uint64_t>(std::max<std::int64_t>(now - time, 0));
  if (age < kMinute) {
    return "just now";
  }
  if (age < 2 * kHour) {
    return counted(age / kMinute, "minute") + " ago";
  }
  return (age < 2 * kDay ? counted(age / kHour, "hour") : counted(age / kDay, "day")) + " ago";
}

std::string state_text(const StoreStatus& store, std::int64_t now) {
  const LastVerdict& last = store.last;
  std::string text = "never checked";
  if (last.checked != 0) {
    text = fmt::format("{}checked {}{}", last.coverage == Coverage::whole ? "" : "only partly ",
                       age_text(last.checked, now), store.is_of_service ? " by the service" : "");
  }
  if (last.holdings.models > 0) {
    text += "; " + counted(last.holdings.models, "model");
  }
  if (last.holdings.bytes > 0) {
    text += "; " + protection_text(store.protected_bytes, last.holdings.bytes);
  }
  switch (store.presence) {
    case Presence::absent:
      return text + "; not there now: is its drive plugged in?";
    case Presence::silent:
      return text + "; its drive does not answer";
    case Presence::unreadable:
      return text + "; its quarantine cannot be read";
    default:
      return text;
  }
}

std::string stores_text(const Status& status, bool with_colour) {
  if (status.stores.empty()) {
    return screen_line("No store has been checked yet. To check yours: " +
                       shell_line({"blobcheck", "--all"}));
  }
  std::string out;
  const std::size_t shown = std::min(status.stores.size(), kStoresOnScreen);
  for (std::size_t i = 0; i < shown; ++i) {
    const StoreStatus& store = status.stores[i];
    const Verdict verdict = store.last.verdict;
    const std::string word = by_verdict(verdict, "DAMAGED", "INCOMPLETE", "CLEAN");
    out += with_colour ? fmt::format("\x1b[1;{}m{}\x1b[0m", by_verdict(verdict, 31, 33, 32), word)
                       : word;
    out += screen_line("  " + store.last.path.string());
    out += screen_line("  " + state_text(store, status.now));
    if (store.next_step && (i == 0 || verdict != status.stores[i - 1].last.verdict)) {
      out += screen_line("  next: " + shell_line(store.next_step->command));
    }
  }
  if (shown < status.stores.size()) {
    const auto count = [&](Verdict verdict) {
      return std::count_if(status.stores.begin() + static_cast<std::ptrdiff_t>(shown),
                           status.stores.end(),
                           [&](const StoreStatus& store) { return store.last.verdict == verdict; });
    };
    out += fmt::format("and {}: {} damaged, {} incomplete, {} clean (--format json lists all)\n",
                       counted(status.stores.size() - shown, "more store"), count(Verdict::damaged),
                       count(Verdict::incomplete), count(Verdict::clean));
  }
  return out;
}

std::string watch_text(const Status& status) {
  if (status.is_watch_running) {
    return status.is_service_running ? "The watch is running, as the system service.\n"
                                     : "The watch is running.\n";
  }
  return screen_line("The watch is not running. To keep one running: " +
                     shell_line({"blobcheck", "setup"}));
}

std::string events_text(const Status& status) {
  std::string out;
  std::vector<const PastEvent*> shown;
  for (auto event = status.events.rbegin();
       event != status.events.rend() && shown.size() < kEventsOnScreen; ++event) {
    // A repair implies the damage before it.
    const bool is_implied = event->kind == Event::Kind::damaged &&
                            std::ranges::any_of(shown, [&](const PastEvent* later) {
                              return later->path == event->path && later->store == event->store;
                            });
    if (is_implied) {
      continue;
    }
    shown.push_back(&*event);
    out += screen_line(
        fmt::format("  {}: {} {} in {}", age_text(event->time, status.now), name_of(event->kind),
                    event->models.empty() ? event->path : event->models, event->store));
  }
  if (out.empty()) {
    return out;
  }
  const auto repairs = static_cast<std::uint64_t>(
      std::ranges::count(status.events, Event::Kind::repaired, &PastEvent::kind));
  return fmt::format("\nLately ({} on record):\n{}", counted(repairs, "repair"), out);
}

// The total, and how to free the largest part of it.
std::string room_text(const Status& status, const RoomKind& kind) {
  Amount total;
  std::size_t stores = 0;
  const StoreStatus* largest = nullptr;
  for (const StoreStatus& store : status.stores) {
    const Amount& amount = (store.*kind.member).amount;
    if (amount.files == 0) {
      continue;
    }
    ++stores;
    total.files += amount.files;
    total.bytes += amount.bytes;
    if (largest == nullptr || amount.bytes > (largest->*kind.member).amount.bytes) {
      largest = &store;
    }
  }
  if (largest == nullptr) {
    return {};
  }
  const Step& step = (largest->*kind.member).step;
  std::string command = step.command.empty() ? "" : shell_line(step.command);
  if (command.size() > kLongestCommandOnScreen) {
    command = "--format json has the command that deletes them";
  }
  const std::string where = stores > 1 ? fmt::format("{} stores, most in ", stores) : "";
  return screen_line(fmt::format("  {}: {} in {}{}", kind.title, amount_text(total), where,
                                 largest->last.path)) +
         screen_line("    " + step.note + (step.note.empty() || command.empty() ? "" : " ") +
                     command);
}

StatusJson json_of_step(const Step& step) {
  StatusJson object = StatusJson::object();
  for (const std::string& word : step.command) {
    object["command"].push_back(valid_utf8(word));
  }
  if (!step.note.empty()) {
    object["note"] = step.note;
  }
  return object;
}

StatusJson json_of_store(const StoreStatus& store) {
  const LastVerdict& last = store.last;
  StatusJson object{{"path", valid_utf8(last.path.string())}, {"verdict", name_of(last.verdict)}};
  object["checked"] = last.checked == 0 ? StatusJson() : StatusJson(format_time(last.checked));
  object["bytes"] = last.holdings.bytes;
  object["protected_bytes"] = store.protected_bytes;
  for (const RoomKind& kind : kRoomKinds) {
    object[std::string(kind.key) + "_bytes"] = (store.*kind.member).amount.bytes;
  }
  object["kind"] = valid_utf8(last.kind);
  object["models"] = last.holdings.models;
  object["configured"] = store.is_configured;
  object["present"] = store.presence == Presence::present || store.presence == Presence::unreadable;
  if (store.next_step) {
    object["next"] = json_of_step(*store.next_step);
  }
  for (const RoomKind& kind : kRoomKinds) {
    if ((store.*kind.member).amount.files > 0) {
      object["to_free"][kind.key] = json_of_step((store.*kind.member).step);
    }
  }
  return object;
}

StatusJson json_of_event(const PastEvent& event) {
  StatusJson object = StatusJson::object();
  object["event"] = name_of(event.kind);
  object["time"] = format_time(event.time);
  object["store"] = valid_utf8(event.store);
  object["path"] = valid_utf8(event.path);
  if (!event.digest.empty()) {
    object["digest"] = valid_utf8(event.digest);
  }
  return object;
}

}  // namespace

std::string protection_text(std::uint64_t protected_bytes, std::uint64_t bytes) {
  if (protected_bytes >= bytes) {
    return fmt::format("all {} protected", format_size(bytes));
  }
  return fmt::format("{} of {} protected",
                     protected_bytes == 0 ? "none" : format_size(protected_bytes),
                     format_size(bytes));
}

std::string amount_text(const Amount& amount) {
  return fmt::format("{} ({})", format_size(amount.bytes), counted(amount.files, "file"));
}

std::string to_text(const Status& status, bool with_colour) {
  std::string out = stores_text(status, with_colour);
  if (!status.gone.empty()) {
    out += screen_line(fmt::format("Not counted: {} no longer there, such as {}",
                                   counted(status.gone.size(), "store"), status.gone.front()));
  }
  out += '\n' + watch_text(status) + events_text(status);
  std::string room;
  for (const RoomKind& kind : kRoomKinds) {
    room += room_text(status, kind);
  }
  return room.empty() ? out : out + "\nRoom that can be freed:\n" + room;
}

std::string to_json(const Status& status) {
  StatusJson whole{{"schema", kSchemaVersion}, {"verdict", name_of(status.verdict)}};
  whole["watch"] = {{"running", status.is_watch_running}};
  for (const Path& path : status.gone) {
    whole["gone"].push_back(valid_utf8(path.string()));
  }
  for (const std::string& warning : status.warnings) {
    whole["warnings"].push_back(valid_utf8(warning));
  }
  // One element a line, as in a report.
  std::string out = whole.dump();
  out.pop_back();
  const auto add_list = [&](const char* key, const auto& list, const auto& convert) {
    out += fmt::format(",\n\"{}\":[", key);
    for (const auto& element : list) {
      out += &element == list.data() ? "\n " : ",\n ";
      out += convert(element).dump();
    }
    out += ']';
  };
  add_list("stores", status.stores, json_of_store);
  add_list("events", status.events, json_of_event);
  return out + "}\n";
}

}  // namespace blobcheck::report
