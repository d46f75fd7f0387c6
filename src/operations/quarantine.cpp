#include "operations/quarantine.h"

#include <algorithm>
#include <set>

#include <iterator>
#include <limits>
#include "base/text.h"
#include "base/units.h"
#include "operations/recording.h"
#include "operations/supervisor.h"
#include "platform/error.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "repair/in_place/overwrite.h"
#include "repair/quarantine/quarantine.h"
#include "repair/store_lock.h"
#include "repair/work_directory.h"

namespace blobcheck::operations {
namespace {

using repair::QuarantinedFile;

enum class QuarantineVerb : std::uint8_t { list, restore, purge };

// A directory whose only blob is in quarantine no longer looks like a store.
bool may_have_quarantine(const Inventory& store) {
  return !store.kind.empty() || platform::is_directory(store.path_to(StorePath(kOwnDirectory)));
}

// A path that is a store itself does not stand for the stores inside it.
std::vector<stores::Store> stores_meant_by(const stores::Selection& selection,
                                           const StopCondition& stop) {
  if (selection.paths.empty()) {
    return stores::find_stores(selection, stop);
  }
  std::vector<stores::Store> meant;
  for (const Path& path : selection.paths) {
    std::vector<stores::Store> found = stores::find_stores({{path}, selection.kind}, stop);
    std::erase_if(found, [](const stores::Store& store) {
      return store.is_optional &&
             !platform::is_directory(StorePath(kOwnDirectory).under(store.root));
    });
    const Path named = platform::absolute_path(path);
    const auto itself = std::find_if(found.begin(), found.end(), [&](const stores::Store& store) {
      return store.root == named;
    });
    if (itself != found.end()) {
      meant.push_back(*itself);
    } else {
      meant.insert(meant.end(), found.begin(), found.end());
    }
  }
  return stores::without_repeats(std::move(meant));
}

std::vector<stores::Store> stores_meant_by(const QuarantineRequest& request,
                                           const StopCondition& stop) {
  std::vector<stores::Store> meant = stores_meant_by(request.stores, stop);
  if (request.stores.all && !request.configured.empty()) {
    std::ranges::move(stores::find_stores({request.configured, request.stores.kind}, stop),
                      std::back_inserter(meant));
    return stores::without_repeats(std::move(meant));
  }
  return meant;
}

// With --all, a store that cannot be read is one of `errors`, and the others still count.
std::vector<Inventory> read_for_quarantine(const QuarantineRequest& request,
                                           const StopCondition& stop,
                                           std::vector<std::string>& errors) {
  const stores::Selection& selection = request.stores;
  std::vector<Inventory> all;
  std::string first_absence;
  for (const stores::Store& store : stores_meant_by(request, stop)) {
    Inventory inventory = store.read(stop);
    if (may_have_quarantine(inventory)) {
      all.push_back(std::move(inventory));
      continue;
    }
    const Finding& cause = inventory.findings.at(0);
    if (selection.all && request.is_for_purge && cause.kind != FindingKind::no_store) {
      errors.push_back(cause.message);
      continue;
    }
    if (!selection.paths.empty() || cause.kind != FindingKind::no_store) {
      throw Failure(cause.message);
    }
    if (first_absence.empty()) {
      first_absence = cause.message;
    }
  }
  if (all.empty() && !first_absence.empty()) {
    throw Failure(first_absence);
  }
  return all;
}

bool has_quarantined_files(const Inventory& store) {
  return !repair::quarantined_files(store).empty() || !repair::find_leftovers(store).empty();
}

void keep_the_one_to_change(std::vector<Inventory>& all) {
  if (all.size() < 2) {
    return;
  }
  if (std::stable_partition(all.begin(), all.end(), has_quarantined_files) - all.begin() > 1) {
    throw Failure(fmt::format(
        "several stores have files in quarantine; give the path of one, such as {} or {}",
        all[0].root, all[1].root));
  }
  all.resize(1);
}

// Takes "sha256:<hex>", "sha256-<hex>", or enough of the digits.
bool is_named_by(const Digest& digest, std::string_view typed) {
  const std::string digits = lower_case(typed.substr(typed.find_last_of(":-") + 1));
  return digits.size() >= 8 && digest.hex.starts_with(digits);
}

QuarantineEntry entry_for(const QuarantinedFile& item) {
  return {.digest = item.digest,
          .path = item.path(),
          .size = item.file.value().size(),
          .moved_at = item.time_ns / kNanosPerSecond,
          .record = item.record,
          .record_problem = item.record_problem};
}

// One call's work. It owns all that it uses, since it may outlive the call.
class QuarantineWork {
 public:
  QuarantineWork(QuarantineVerb verb, QuarantineRequest request,
                 const std::optional<QuarantineReport>& agreed, StopCondition stop)
      : verb_(verb), request_(std::move(request)), stop_(std::move(stop)) {
    request_.is_for_purge |= verb_ == QuarantineVerb::purge;
    if (request_.older_than) {
      newest_ns_ = platform::nanoseconds_since_1970() - request_.older_than->count();
    }
    if (agreed) {
      agreed_.emplace();
      for (const QuarantineListing& listing : agreed->stores) {
        for (const QuarantineEntry& entry : listing.entries) {
          agreed_->insert(entry.path.under(listing.store));
        }
        for (const UnfinishedRepair& copy : listing.unfinished_repairs) {
          agreed_->insert(copy.path.under(listing.store));
        }
      }
    }
  }

  QuarantineReport run() && {
    std::vector<Inventory> all;
    noting_errors([&] {
      std::vector<Inventory> found = read_for_quarantine(request_, stop_, report_.errors);
      if (request_.stores.all && request_.is_for_purge) {
        keep_those_to_purge(found);
      } else if (verb_ != QuarantineVerb::list) {
        keep_the_one_to_change(found);
      }
      all = std::move(found);
    });
    for (const Inventory& store : all) {
      noting_errors([&] { work_on(store); });
    }
    return std::move(report_);
  }

 private:
  void noting_errors(const std::function<void()>& work) {
    try {
      work();
    } catch (const platform::Error& error) {
      if (error.kind() == ErrorKind::denied) {
        report_.errors.emplace_back(error.message() + "; run this as the store's owner");
      } else {
        report_.errors.push_back(error.message());
      }
    } catch (const Failure& failure) {
      report_.errors.push_back(failure.message());
    } catch (const Stopped&) {
      report_.errors.emplace_back(repair::kStoppedMessage);
    }
  }

  // A digest must mean one blob in all the stores together, and need not be in each.
  void keep_those_to_purge(std::vector<Inventory>& all) {
    std::vector<QuarantinedFile> everything;
    std::erase_if(all, [&](const Inventory& store) {
      bool is_wanted = false;
      noting_errors([&] {
        std::ranges::move(repair::quarantined_files(store), std::back_inserter(everything));
        is_wanted = has_quarantined_files(store);
      });
      return !is_wanted;
    });
    named_ = digests_named_in(everything);
  }

  void work_on(const Inventory& store) {
    repair::StoreLock lock(store, stop_);
    if (verb_ != QuarantineVerb::list) {
      lock.take();
    }
    std::vector<QuarantinedFile> chosen = choose(repair::quarantined_files(store));
    if (verb_ != QuarantineVerb::list && chosen.empty() && !request_.digests.empty()) {
      return;  // The errors say it all.
    }
    std::erase_if(chosen, [&](const QuarantinedFile& item) { return item.time_ns > newest_ns_; });
    QuarantineListing& listing = report_.stores.emplace_back(
        QuarantineListing{.store = store.root, .real_store = platform::resolved_path(store.root)});
    switch (verb_) {
      case QuarantineVerb::list:
        list(chosen, listing);
        add_leftovers(store, listing);
        break;
      case QuarantineVerb::restore:
        list(chosen, listing);
        restore(store, chosen, listing);
        break;
      case QuarantineVerb::purge:
        purge(store, chosen, listing);
        add_leftovers(store, listing);
        break;
    }
  }

  // A digest that names nothing, or more than one blob, is an error.
  std::set<std::string> digests_named_in(const std::vector<QuarantinedFile>& all) {
    std::set<std::string> chosen;
    for (const std::string& typed : request_.digests) {
      std::set<std::string> matches;
      for (const QuarantinedFile& item : all) {
        if (item.file && is_named_by(item.digest, typed)) {
          matches.insert(item.digest.hex);
        }
      }
      if (matches.size() == 1) {
        chosen.merge(matches);
      } else {
        const bool may_be_too_short = typed.size() < std::string_view("sha256:01234567").size();
        report_.errors.emplace_back(
            fmt::format("{} in quarantine has the digest {}{}",
                        matches.empty() ? "nothing" : "more than one blob", typed,
                        may_be_too_short ? " (give at least 8 digits)" : ""));
      }
    }
    return chosen;
  }

  std::vector<QuarantinedFile> choose(std::vector<QuarantinedFile> all) {
    const std::set<std::string> chosen = named_ ? *named_ : digests_named_in(all);
    std::erase_if(all, [&](const QuarantinedFile& item) {
      return !request_.digests.empty() && !chosen.contains(item.digest.hex);
    });
    return all;
  }

  // Gives the cause if it failed.
  [[nodiscard]] std::string attempt(const std::function<void()>& change) const {
    if (stop_.is_met()) {
      return repair::kStoppedMessage;
    }
    try {
      change();
      return {};
    } catch (const Failure& failure) {
      return failure.message();
    }
  }

  static void list(const std::vector<QuarantinedFile>& chosen, QuarantineListing& listing) {
    for (const QuarantinedFile& item : chosen) {
      if (item.file) {
        listing.entries.push_back(entry_for(item));
      }
    }
  }

  [[nodiscard]] std::string restore_one(const Inventory& store, const QuarantinedFile& item) const {
    if (!item.record || !item.record->overwritten) {
      return repair::Quarantine(store, stop_).restore(item);
    }
    if (request_.digests.empty()) {
      throw Failure(
          "restoring these bytes would undo a repair in place; if you want that, give the blob's "
          "digest");
    }
    return repair::undo_overwrite(store, item, stop_);
  }

  // Of each file, the newest copy goes back.
  void restore(const Inventory& store, const std::vector<QuarantinedFile>& chosen,
               QuarantineListing& listing) const {
    std::set<StorePath> restored;
    auto entry = listing.entries.rbegin();
    for (auto item = chosen.rbegin(); item != chosen.rend(); ++item) {
      if (!item->file) {
        continue;
      }
      if (item->record && restored.contains(item->record->path)) {
        entry->fate = QuarantineEntry::Fate::older_copy_stays;
      } else if (item->record && item->record->is_by_product) {
        entry->fate = QuarantineEntry::Fate::by_product_stays;
      } else {
        entry->failure = attempt([&] { entry->warning = restore_one(store, *item); });
        entry->fate = QuarantineEntry::Fate::failed;
        if (entry->failure.empty()) {
          entry->fate = QuarantineEntry::Fate::restored;
          restored.insert(item->record->path);
        }
      }
      ++entry;
    }
  }

  [[nodiscard]] bool is_agreed(const Path& file) const {
    return !agreed_ || agreed_->contains(file);
  }

  void purge(const Inventory& store, const std::vector<QuarantinedFile>& chosen,
             QuarantineListing& listing) {
    for (const QuarantinedFile& item : chosen) {
      if (item.file && !is_agreed(store.path_to(item.path()))) {
        continue;
      }
      const std::string failure = attempt([&] { repair::Quarantine(store, stop_).purge(item); });
      if (item.file) {
        QuarantineEntry& entry = listing.entries.emplace_back(entry_for(item));
        entry.fate =
            failure.empty() ? QuarantineEntry::Fate::purged : QuarantineEntry::Fate::failed;
        entry.failure = failure;
      } else if (!failure.empty()) {
        report_.errors.emplace_back(fmt::format("cannot delete {}: {}", item.path(), failure));
      }
    }
  }

  // What interrupted repairs left is listed with the quarantine, and purged with all of it.
  void add_leftovers(const Inventory& store, QuarantineListing& listing) const {
    for (const repair::Leftover& leftover : repair::find_leftovers(store)) {
      if (request_.older_than) {
        const auto file = platform::info_if_known(store.path_to(leftover.path()));
        if (!file || file->identity.mtime_ns > newest_ns_) {
          continue;
        }
      }
      const bool deletes = verb_ == QuarantineVerb::purge && request_.digests.empty() &&
                           is_agreed(store.path_to(leftover.path()));
      if (deletes) {
        if (stop_.is_met()) {
          throw Stopped();
        }
        repair::delete_leftover(store, leftover, stop_);
      }
      listing.unfinished_repairs.push_back({leftover.path(), leftover.size, deletes});
    }
  }

  QuarantineVerb verb_;
  QuarantineRequest request_;
  StopCondition stop_;
  std::optional<std::set<Path>> agreed_;        // All that a purge may delete, if that is limited.
  std::optional<std::set<std::string>> named_;  // By the request, if that spans stores.
  std::int64_t newest_ns_ = std::numeric_limits<std::int64_t>::max();
  QuarantineReport report_;
};

QuarantineReport run_on_quarantine(const Runtime& runtime, const Call& call, QuarantineVerb verb,
                                   const QuarantineRequest& request,
                                   const std::optional<QuarantineReport>& agreed = std::nullopt) {
  Supervisor supervisor(runtime, call);
  auto report = supervisor.run([verb, request, agreed, stop = supervisor.stop()] {
    return QuarantineWork(verb, request, agreed, stop).run();
  });
  if (!report) {
    return {.errors = {"the store did not answer before the run was stopped; once it does, "
                       "`blobcheck quarantine list` shows what is in quarantine"}};
  }
  if (runtime.parts().state_directory) {
    report->warning = record_restores(runtime, supervisor, *report);
  }
  return std::move(*report);
}

}  // namespace

QuarantineReport list_quarantine(const Runtime& runtime, const QuarantineRequest& request,
                                 const Call& call) {
  return run_on_quarantine(runtime, call, QuarantineVerb::list, request);
}

QuarantineReport restore_from_quarantine(const Runtime& runtime, const QuarantineRequest& request,
                                         const Call& call) {
  return run_on_quarantine(runtime, call, QuarantineVerb::restore, request);
}

QuarantineReport purge_quarantine(const Runtime& runtime, const QuarantineRequest& request,
                                  const std::optional<QuarantineReport>& agreed, const Call& call) {
  return run_on_quarantine(runtime, call, QuarantineVerb::purge, request, agreed);
}

}  // namespace blobcheck::operations
