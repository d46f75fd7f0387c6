#include "report/quarantine_text.h"

#include <fmt/core.h>

#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"
#include "domain/messages/wording.h"
#include "report/phrases.h"

namespace blobcheck::report {
namespace {

using Fate = QuarantineEntry::Fate;

std::string safe_line(const std::string& text) {
  return printable(text) + '\n';
}

// "2 files (1.9 GiB)".
std::string amount_of(const std::vector<QuarantineEntry>& entries, const char* if_none) {
  std::uint64_t bytes = 0;
  for (const QuarantineEntry& entry : entries) {
    bytes += entry.size;
  }
  return entries.empty()
             ? if_none
             : fmt::format("{} ({})", counted(entries.size(), "file"), format_size(bytes));
}

std::string entry_text(const QuarantineEntry& entry) {
  const std::string head =
      safe_line(entry.digest.text()) +
      safe_line(fmt::format("  {} {}, {}, now {}",
                            entry.record && entry.record->overwritten ? "saved" : "moved",
                            format_time(entry.moved_at), format_size(entry.size), entry.path));
  if (!entry.record) {
    return head + safe_line("  " + words_for(entry.record_problem));
  }
  const QuarantineRecord& record = *entry.record;
  return head +
         safe_line(fmt::format("  was {}{}{}{}", record.overwritten ? "overwritten in " : "",
                               record.path, record.models.empty() ? "" : ", of ",
                               join(record.models, ", "))) +
         safe_line(fmt::format("  {} [{}]", record.message, record.kind));
}

std::string unfinished_repairs_text(const QuarantineListing& listing) {
  std::string out;
  for (const UnfinishedRepair& copy : listing.unfinished_repairs) {
    out += safe_line(fmt::format("{} {} ({}), from an unfinished repair.",
                                 copy.was_deleted ? "Deleted" : "There is also", copy.path,
                                 format_size(copy.size)));
  }
  return out;
}

std::string restored_text(const QuarantineListing& listing) {
  if (listing.entries.empty()) {
    return "There is nothing to restore.\n";
  }
  std::string out;
  // In the order in which it was done: the newest copy goes back.
  for (auto entry = listing.entries.rbegin(); entry != listing.entries.rend(); ++entry) {
    if (entry->fate == Fate::older_copy_stays) {
      out += safe_line(fmt::format("An older copy stays in {}", entry->path));
    } else if (entry->fate == Fate::by_product_stays) {
      out += safe_line(fmt::format("What its owner makes again stays in {}", entry->path));
    } else if (entry->fate == Fate::restored && entry->record && entry->record->overwritten) {
      out += safe_line(fmt::format(
          "Restored the overwritten bytes of {}. Those that they replace are in quarantine now.",
          entry->record->path));
    } else if (entry->fate == Fate::restored && entry->record) {
      out += safe_line(fmt::format("Restored {}, as damaged as it was.", entry->record->path));
    }
  }
  return out;
}

std::string purged_text(const QuarantineListing& listing) {
  std::vector<QuarantineEntry> purged = listing.entries;
  std::erase_if(purged, [](const QuarantineEntry& entry) { return entry.fate != Fate::purged; });
  return fmt::format("Deleted {}.\n", amount_of(purged, "nothing")) +
         unfinished_repairs_text(listing);
}

}  // namespace

std::string to_text(const QuarantineReport& report, QuarantineVerb verb) {
  std::string out;
  for (const QuarantineListing& listing : report.stores) {
    if (verb == QuarantineVerb::list) {
      out += entries_text(listing) + unfinished_repairs_text(listing);
    } else if (!listing.entries.empty() || report.errors.empty()) {
      out += verb == QuarantineVerb::restore ? restored_text(listing) : purged_text(listing);
    }
  }
  return out;
}

std::vector<std::string> errors_of(const QuarantineReport& report, QuarantineVerb verb) {
  std::vector<std::string> errors = sentences_of(report.errors);
  for (const QuarantineListing& listing : report.stores) {
    for (const QuarantineEntry& entry : listing.entries) {
      if (entry.fate == Fate::failed) {
        errors.push_back(fmt::format("cannot {} {}: {}",
                                     verb == QuarantineVerb::restore ? "restore" : "delete",
                                     entry.path, words_for(entry.failure)));
      }
    }
  }
  return errors;
}

std::string entries_text(const QuarantineListing& listing) {
  std::string out;
  for (const QuarantineEntry& entry : listing.entries) {
    out += entry_text(entry);
  }
  return out + safe_line(fmt::format("The quarantine of {} holds {}.", listing.store,
                                     amount_of(listing.entries, "nothing")));
}

std::string purge_question(const QuarantineListing& listing) {
  return fmt::format(
      "A damaged file may be the only copy of most of its bytes.\nDelete {} for good? [y/N] ",
      amount_of(listing.entries, "unfinished repairs"));
}

}  // namespace blobcheck::report
