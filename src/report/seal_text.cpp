#include "report/seal_text.h"

#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"
#include "domain/messages/wording.h"

namespace blobcheck::report {
namespace {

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
  add(count(SealEntry::Fate::renewed), "renewed");
  add(count(SealEntry::Fate::dropped), "dropped");
  add(report.files_with_digests,
      report.has_checked_them ? "unchanged" : "sealed before and not read");
  add(count(SealEntry::Fate::refused), "not sealed");
  return fmt::format("{}: {}.", report.list, join(parts, ", "));
}

}  // namespace

std::string to_text(const SealReport& report) {
  if (!report.error.empty()) {
    return {};
  }
  std::string out;
  for (const SealEntry& entry : report.entries) {
    if (entry.earlier_digest) {
      out += printable(fmt::format("{} {}, which was {}", entry.digest ? "Renewed" : "Dropped",
                                   entry.path, entry.earlier_digest->text())) +
             '\n';
    } else if (entry.fate == SealEntry::Fate::passed_over) {
      out += printable(fmt::format("Passed over {}: {}", entry.path, words_for(entry.why))) + '\n';
    }
  }
  return out + printable(summary_of(report)) + '\n';
}

std::vector<std::string> complaints_of(const SealReport& report) {
  if (!report.error.empty()) {
    return {"nothing was sealed: " + words_for(report.error)};
  }
  std::vector<std::string> complaints;
  for (const SealEntry& entry : report.entries) {
    if (entry.fate == SealEntry::Fate::refused) {
      complaints.push_back(fmt::format("{} was not sealed: {}", entry.path, words_for(entry.why)));
    } else if (entry.suspect_zeros > 0) {
      complaints.push_back(
          fmt::format("warning: {} ends in {} of zeros, as a download does that stopped early in a "
                      "file of full "
                      "size. It is sealed as it is: compare its digest with the publisher's",
                      entry.path, format_size(entry.suspect_zeros)));
    }
  }
  return complaints;
}

}  // namespace blobcheck::report
