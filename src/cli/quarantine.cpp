#include "repair/quarantine/quarantine.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cli/commands.h"
#include "cli/output.h"
#include "platform/error.h"
#include "platform/paths.h"
#include "platform/terminal.h"
#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"
#include "repair/own_folders.h"
#include "repair/staged_copy.h"
#include "stores/catalogue.h"

namespace blobcheck::cli {
namespace {

using repair::QuarantinedFile;
using repair::Refusal;

void say(const std::string& line) {
  platform::print(printable(line) + '\n');
}

bool holds_something(const Inventory& store) {
  return !repair::Quarantine(store).list().empty() || !repair::find_leftovers(store).empty();
}

std::vector<Inventory> open_for_quarantine(const Options& options) {
  std::vector<Inventory> all;
  for (const InventorySource& source : stores::find_stores(options.stores, options.kind)) {
    Inventory store = source();
    // A folder whose only blob is in quarantine no longer looks like a store.
    if (store.kind.empty() && !platform::is_folder(store.path_to(kOwnFolder))) {
      throw Refusal(store.findings.at(0).message);
    }
    if (!options.stores.empty() && store.root == platform::absolute_path(options.stores.front())) {
      return {std::move(store)};
    }
    all.push_back(std::move(store));
  }
  if (all.size() == 1 || options.command == Command::quarantine_list) {
    return all;
  }
  const auto holders = std::stable_partition(all.begin(), all.end(), holds_something) - all.begin();
  if (holders > 1) {
    throw Refusal(fmt::format("several stores have files in quarantine; name one, such as {} or {}",
                              all[0].root, all[1].root));
  }
  all.resize(1);
  return all;
}

// With no STORE, the first DIGEST stands in its place.
Options with_digests_in_place(Options options) {
  if (options.stores.empty() || platform::info_if_known(options.stores.front())) {
    return options;
  }
  const std::string& word = options.stores.front();
  const std::string digits = lower_case(word.substr(word.find_last_of(":-") + 1));
  if (digits.size() >= 8 && word.find('/') == std::string::npos &&
      digits.find_first_not_of("0123456789abcdef") == std::string::npos) {
    options.digests.insert(options.digests.begin(), word);
    options.stores.clear();
  }
  return options;
}

// Takes "sha256:<hex>", "sha256-<hex>", or enough of the digits.
bool is_named_by(const Digest& digest, std::string_view typed) {
  const std::string digits = lower_case(typed.substr(typed.find_last_of(":-") + 1));
  return digits.size() >= 8 && digest.hex.starts_with(digits);
}

// Clears `is_all_well` for a digest that names nothing, or more than one blob.
std::vector<QuarantinedFile> choose(std::vector<QuarantinedFile> all, const Options& options, bool& is_all_well) {
  std::set<std::string> chosen;
  for (const std::string& typed : options.digests) {
    std::set<std::string> matches;
    for (const QuarantinedFile& held : all) {
      if (held.file && is_named_by(held.digest, typed)) {
        matches.insert(held.digest.hex);
      }
    }
    if (matches.size() == 1) {
      chosen.merge(matches);
    } else {
      complain(fmt::format("{} in quarantine has the digest {}{}",
                           matches.empty() ? "nothing" : "more than one blob", typed,
                           typed.size() < 15 ? " (give at least 8 digits)" : ""));
      is_all_well = false;
    }
  }
  std::erase_if(all, [&](const QuarantinedFile& held) {
    return !options.digests.empty() && !chosen.contains(held.digest.hex);
  });
  return all;
}

// "2 files (1.9 GiB)", or nothing if there are none.
std::string amount_of(const std::vector<QuarantinedFile>& all) {
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
  for (const QuarantinedFile& held : all) {
    files += held.file ? 1U : 0U;
    bytes += held.file ? held.file->size() : 0;
  }
  return files == 0 ? "" : fmt::format("{} ({})", counted(files, "file"), format_size(bytes));
}

void list(const Inventory& store, const std::vector<QuarantinedFile>& all) {
  for (const QuarantinedFile& held : all) {
    if (!held.file) {
      continue;
    }
    say(held.digest.text());
    say(fmt::format("  moved {}, {}, now {}", format_time(held.time_ns / kNanosPerSecond),
                    format_size(held.file->size()), held.path()));
    if (!held.record) {
      say("  " + held.record_problem);
      continue;
    }
    const auto& models = held.record->models;
    say(fmt::format("  was {}{}{}", held.record->path, models.empty() ? "" : ", of ",
                    join(models, ", ")));
    say(fmt::format("  {} [{}]", held.record->message, held.record->kind));
  }
  const std::string amount = amount_of(all);
  say(fmt::format("The quarantine of {} holds {}.", store.root,
                  amount.empty() ? "nothing" : amount));
}

template <typename Action>
bool attempt(const char* verb, const QuarantinedFile& held, const Action& action) {
  try {
    action();
    return true;
  } catch (const std::runtime_error& error) {
    complain(fmt::format("cannot {} {}: {}", verb, held.path(), error.what()));
    return false;
  }
}

bool restore(const Inventory& store, const std::vector<QuarantinedFile>& all) {
  bool is_all_well = true;
  std::set<std::string> restored;
  for (auto held = all.rbegin(); held != all.rend(); ++held) {  // The newest copy goes back.
    if (!held->file) {
      continue;
    }
    if (held->record && restored.contains(held->record->path)) {
      say(fmt::format("An older copy stays in {}", held->path()));
    } else if (attempt("restore", *held, [&] { repair::Quarantine(store).restore(*held); })) {
      restored.insert(held->record->path);
      say(fmt::format("Restored {}, as damaged as it was.", held->record->path));
    } else {
      is_all_well = false;
    }
  }
  if (amount_of(all).empty()) {
    say("There is nothing to restore.");
  }
  return is_all_well;
}

void ask_before_purging(const Inventory& store, const std::vector<QuarantinedFile>& all) {
  if (!platform::is_terminal(platform::Channel::input)) {
    throw Refusal("purge deletes for good, and there is no terminal to ask on; say --yes");
  }
  if (amount_of(all).empty() && repair::find_leftovers(store).empty()) {
    return;
  }
  list(store, all);
  platform::print_aside(
      fmt::format("A damaged file may be the only copy of most of its bytes.\n"
                  "Delete {} for good? [y/N] ",
                  amount_of(all).empty() ? "unfinished repairs" : amount_of(all)));
  const std::string answer = lower_case(trimmed(platform::read_line().value_or("")));
  if (answer != "y" && answer != "yes") {
    throw Refusal("nothing was deleted");
  }
}

bool purge(const Inventory& store, const std::vector<QuarantinedFile>& all) {
  std::vector<QuarantinedFile> deleted;
  for (const QuarantinedFile& held : all) {
    if (attempt("delete", held, [&] { repair::Quarantine(store).purge(held); })) {
      deleted.push_back(held);
    }
  }
  say(fmt::format("Deleted {}.", amount_of(deleted).empty() ? "nothing" : amount_of(deleted)));
  return deleted.size() == all.size();
}

// What interrupted repairs left is listed with the quarantine, and purged with all of it.
void tend_leftovers(const Inventory& store, bool deletes) {
  for (const repair::Leftover& leftover : repair::find_leftovers(store)) {
    if (deletes) {
      repair::delete_leftover(store, leftover);
    }
    say(fmt::format("{} {} ({}), from an unfinished repair.", deletes ? "Deleted" : "There is also",
                    leftover.path(), format_size(leftover.size)));
  }
}

bool tend(const Inventory& store, const Options& options) {
  std::optional<platform::Folder> lock;
  if (options.command != Command::quarantine_list) {
    lock = repair::lock_store(store);
  }
  bool is_all_well = true;
  const std::vector<QuarantinedFile> chosen = choose(repair::Quarantine(store).list(), options, is_all_well);
  if (options.command == Command::quarantine_list) {
    list(store, chosen);
    tend_leftovers(store, false);
  } else if (chosen.empty() && !is_all_well) {
    return false;
  } else if (options.command == Command::quarantine_restore) {
    is_all_well &= restore(store, chosen);
  } else {
    if (!options.yes) {
      ask_before_purging(store, chosen);
    }
    is_all_well &= purge(store, chosen);
    tend_leftovers(store, options.digests.empty());
  }
  return is_all_well;
}

}  // namespace

int run_quarantine(const Options& given) {
  try {
    const Options options = with_digests_in_place(given);
    bool is_all_well = true;
    for (const Inventory& store : open_for_quarantine(options)) {
      is_all_well &= tend(store, options);
    }
    return is_all_well ? 0 : 1;
  } catch (const platform::Error& error) {
    complain(fmt::format("{}{}", error.what(),
                         error.code() == EACCES ? "; run this as the store's owner" : ""));
    return 1;
  } catch (const std::runtime_error& error) {
    complain(error.what());
    return 1;
  }
}

}  // namespace blobcheck::cli
