// The text of the commands that print no check report: quarantine, seal and watch.

#include <fmt/core.h>

#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"
#include "report/phrases.h"
#include "report/text.h"

namespace blobcheck::report {
namespace {

using Fate = QuarantineEntry::Fate;

constexpr std::size_t kMostModelsInLine = 6;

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
    return head + safe_line("  " + entry.record_problem);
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
    out += safe_line(fmt::format("{} {} ({}), from an unfinished repair or copy.",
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
      out += safe_line(fmt::format("An older copy stays in quarantine: {}", entry->path));
    } else if (entry->fate == Fate::by_product_stays) {
      out += safe_line(fmt::format(
          "Not restored, since the application recreates this file itself: {}", entry->path));
    } else if (entry->fate == Fate::restored && entry->record && entry->record->overwritten) {
      out +=
          safe_line(fmt::format("Restored the overwritten bytes of {}. The bytes that they "
                                "replaced are now in quarantine.",
                                entry->record->path));
    } else if (entry->fate == Fate::restored && entry->record) {
      out += safe_line(
          fmt::format("Restored {} unchanged; it has not been repaired.", entry->record->path));
    }
    if (!entry->warning.empty()) {
      out += safe_line("Warning: " + entry->warning);
    }
  }
  return out;
}

std::string purged_text(const QuarantineListing& listing, bool names_store) {
  std::vector<QuarantineEntry> purged = listing.entries;
  std::erase_if(purged, [](const QuarantineEntry& entry) { return entry.fate != Fate::purged; });
  return safe_line(fmt::format("Deleted {}{}.", amount_of(purged, "nothing"),
                               names_store ? " from " + listing.store.string() : "")) +
         unfinished_repairs_text(listing);
}

std::string summary_of(const SealReport& report) {
  std::uint64_t bytes = 0;
  for (const SealEntry& entry : report.entries) {
    bytes += entry.fate == SealEntry::Fate::sealed ? entry.size : 0;
  }
  const auto count = [&](SealEntry::Fate fate) {
    return static_cast<std::uint64_t>(std::ranges::count(report.entries, fate, &SealEntry::fate));
  };
  std::vector<std::string> parts{fmt::format(
      "{} sealed ({})", counted(count(SealEntry::Fate::sealed), "file"), format_size(bytes))};
  const auto add = [&](std::uint64_t number, std::string_view words) {
    if (number > 0) {
      parts.push_back(fmt::format("{} {}", number, words));
    }
  };
  add(report.from_publishers, "with a publisher's digest");
  add(count(SealEntry::Fate::renewed), "renewed");
  add(count(SealEntry::Fate::dropped), "dropped");
  add(report.files_with_digests,
      report.has_checked_them ? "unchanged" : "already sealed (not checked)");
  add(count(SealEntry::Fate::refused), "not sealed");
  return fmt::format("{}: {}.", report.list, join(parts, ", "));
}

std::string subject_of(const Event& event) {
  const bool is_of_store = event.path.empty() || event.path == ".";
  std::string text = (is_of_store ? event.store : event.store / event.path).string();
  if (event.finding && !event.finding->models.empty()) {
    const std::string part = part_name(*event.finding);
    text += fmt::format(" ({}{}{})", part, part.empty() ? "" : " of ",
                        some_of(event.finding->models, kMostModelsInLine));
  }
  if (event.pid) {
    text += fmt::format(", opened by process {}", *event.pid);
  }
  return text;
}

std::string detail_of(const Event& event) {
  if (!event.finding) {
    return event.message;
  }
  const Finding& finding = *event.finding;
  if (event.kind == Event::Kind::repaired) {
    return actions_text(finding);
  }
  if (event.kind == Event::Kind::quarantined && finding.quarantined_to) {
    return "moved to " + finding.quarantined_to->text();
  }
  return fmt::format("{} [{}]", finding.message, name_of(finding.kind));
}

}  // namespace

std::string to_text(const QuarantineReport& report, QuarantineVerb verb) {
  std::string out;
  for (const QuarantineListing& listing : report.stores) {
    if (verb == QuarantineVerb::list) {
      out += entries_text(listing) + unfinished_repairs_text(listing);
    } else if (!listing.entries.empty() || report.errors.empty()) {
      out += verb == QuarantineVerb::restore ? restored_text(listing)
                                             : purged_text(listing, report.stores.size() > 1);
    }
  }
  if (verb == QuarantineVerb::purge && report.stores.empty() && report.errors.empty()) {
    return "Deleted nothing.\n";
  }
  return out;
}

std::vector<std::string> errors_of(const QuarantineReport& report, QuarantineVerb verb) {
  std::vector<std::string> errors = report.errors;
  for (const QuarantineListing& listing : report.stores) {
    for (const QuarantineEntry& entry : listing.entries) {
      if (entry.fate == Fate::failed) {
        errors.push_back(fmt::format("cannot {} {}: {}",
                                     verb == QuarantineVerb::restore ? "restore" : "delete",
                                     entry.path, entry.failure));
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
      "A damaged file may still hold data that a repair needs.\nPermanently delete {}? [y/N] ",
      amount_of(listing.entries, "unfinished repairs or copies"));
}

std::string to_text(const SealReport& report) {
  if (!report.error.empty()) {
    return {};
  }
  std::string out;
  for (const SealEntry& entry : report.entries) {
    if (entry.earlier_digest) {
      out += safe_line(fmt::format("{} {}; its old digest was {}",
                                   entry.digest ? "Renewed" : "Dropped", entry.path,
                                   entry.earlier_digest->text()));
    } else if (entry.fate == SealEntry::Fate::passed_over) {
      out += safe_line(fmt::format("Skipped {}: {}", entry.path, entry.why));
    }
  }
  return out + (report.note.empty() ? "" : safe_line(report.note)) + safe_line(summary_of(report));
}

std::vector<std::string> complaints_of(const SealReport& report) {
  if (!report.error.empty()) {
    return {"nothing was sealed: " + report.error};
  }
  std::vector<std::string> complaints;
  for (const SealEntry& entry : report.entries) {
    if (entry.fate == SealEntry::Fate::refused) {
      complaints.push_back(fmt::format("{} was not sealed: {}", entry.path, entry.why));
    } else if (entry.suspect_zeros > 0) {
      complaints.push_back(
          fmt::format("warning: {} ends in {} of zeros, so its download may have been interrupted. "
                      "It was sealed anyway; compare its digest with the publisher's",
                      entry.path, format_size(entry.suspect_zeros)));
    }
  }
  for (const std::string& warning : report.warnings) {
    complaints.push_back("warning: " + warning);
  }
  return complaints;
}

std::string to_text(const Event& event) {
  std::string line(name_of(event.kind));
  if (const std::string subject = subject_of(event); !subject.empty()) {
    line += ' ' + subject;
  }
  if (const std::string detail = detail_of(event); !detail.empty()) {
    line += ": " + detail;
  }
  return safe_line(line);
}

}  // namespace blobcheck::report
