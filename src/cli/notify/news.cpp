#include "cli/notify/news.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>

#include "base/escape.h"
#include "base/shell.h"
#include "base/text.h"

namespace blobcheck::cli {
namespace {

constexpr std::size_t kMostNamesInNotification = 3;
constexpr std::size_t kLongestNameInNotification = 100;
constexpr std::size_t kLongestCommandInNotification = 1000;

// D-Bus and XML refuse a whole message for one of Unicode's noncharacters.
std::string fit_for_desktop(const std::string& text, std::size_t most_letters) {
  using boost::locale::conv::utf_to_utf;
  std::u32string letters = utf_to_utf<char32_t>(printable(text));
  if (letters.size() > most_letters) {
    letters.resize(most_letters);
    letters += U"...";
  }
  const auto is_noncharacter = [](char32_t point) {
    return (point & 0xfffeU) == 0xfffeU || (point >= 0xfdd0U && point <= 0xfdefU);
  };
  std::ranges::replace_if(letters, is_noncharacter, U'\ufffd');
  return utf_to_utf<char>(letters);
}

std::string names_line(const std::string& lead, std::vector<std::string> names) {
  for (std::string& name : names) {
    name = fit_for_desktop(name, kLongestNameInNotification);
  }
  return fmt::format("{}: {}", lead, some_of(names, kMostNamesInNotification));
}

std::string command_for_news(const NewsContext& context, const std::string& command,
                             const std::vector<std::string>& stores) {
  std::vector<std::string> words{context.program, command};
  words.insert(words.end(), stores.begin(), stores.end());
  words.insert(words.end(), context.options.begin(), context.options.end());
  if (command == "repair") {
    words.insert(words.end(), context.repair_options.begin(), context.repair_options.end());
  }
  std::string line = shell_line(words);
  // A command that is cut short, or changed, would be another command.
  if (fit_for_desktop(line, kLongestCommandInNotification) != line) {
    return shell_line({context.program, "status"});
  }
  return line;
}

std::string title_for_news(std::size_t models, const std::string& of_one,
                           const std::string& of_many) {
  return models == 1 ? "A model " + of_one : fmt::format("{} models {}", models, of_many);
}

}  // namespace

bool News::add(const Event& event) {
  const auto key = [&] { return std::pair(event.store.string(), event.path); };
  if (event.kind == Event::Kind::verified && !items_.empty()) {
    // Someone else has put it right.
    if (const auto known = items_.find(key());
        known != items_.end() && known->second.fate != Fate::repaired) {
      items_.erase(known);
    }
  }
  const bool is_repair = event.kind == Event::Kind::repaired;
  if (!is_repair && event.kind != Event::Kind::damaged && event.kind != Event::Kind::quarantined) {
    return false;
  }
  Item item{.names = event.finding ? event.finding->models : std::vector<std::string>(),
            .number = ++added_};
  if (item.names.empty()) {
    item.names = {event.path};
  }
  if (is_repair) {
    item.fate = Fate::repaired;
  } else if (event.is_users_doing) {
    item.fate = Fate::changed;
  }
  items_[key()] = std::move(item);
  return true;
}

bool News::has_damage() const {
  return std::ranges::any_of(items_,
                             [](const auto& one) { return one.second.fate == Fate::damaged; });
}

void News::forget_up_to(std::uint64_t mark) {
  std::erase_if(items_, [&](const auto& one) { return one.second.number <= mark; });
}

News::Group News::items_of(Fate fate) const {
  Group group;
  for (const auto& [key, item] : items_) {
    if (item.fate == fate) {
      group.names.insert(group.names.end(), item.names.begin(), item.names.end());
      group.stores.push_back(key.first);
    }
  }
  sort_unique(group.names);
  sort_unique(group.stores);
  return group;
}

Notification News::notification(const NewsContext& context) const {
  const Group damaged = items_of(Fate::damaged);
  const Group changed = items_of(Fate::changed);
  Group repaired = items_of(Fate::repaired);
  std::erase_if(repaired.names, [&](const std::string& name) {
    return std::ranges::binary_search(damaged.names, name);
  });

  std::vector<std::string> lines;
  if (!damaged.names.empty()) {
    lines.push_back(names_line("Damaged", damaged.names));
    lines.push_back((context.repairs ? "If no repair is announced soon, run: " : "Run: ") +
                    command_for_news(context, "repair", damaged.stores));
  }
  if (!changed.names.empty()) {
    lines.push_back(names_line("Changed or removed", changed.names));
    lines.push_back("To see how to accept or undo that, run: " +
                    command_for_news(context, "check", changed.stores));
  }
  if (!repaired.names.empty()) {
    lines.push_back(names_line("Repaired", repaired.names));
  }
  if (!damaged.names.empty()) {
    return {title_for_news(damaged.names.size(), "is damaged", "are damaged"), join(lines, "\n"),
            true};
  }
  if (!changed.names.empty()) {
    return {title_for_news(changed.names.size(), "has changed", "have changed"), join(lines, "\n")};
  }
  lines.emplace_back("Load a model again if it is running now.");
  return {title_for_news(repaired.names.size(), "was damaged, and is repaired",
                         "were damaged, and are repaired"),
          join(lines, "\n")};
}

}  // namespace blobcheck::cli
