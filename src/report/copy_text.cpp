#include <algorithm>
#include <map>

#include "base/escape.h"
#include "base/shell.h"
#include "base/text.h"
#include "base/units.h"
#include "report/text.h"

namespace blobcheck::report {
namespace {

using CopyFate = CopiedModel::Fate;

std::string line_on(const CopiedModel& model, bool is_dry_run) {
  const std::string size = format_size(model.bytes);
  switch (model.fate) {
    case CopyFate::copied:
      return fmt::format("{} {} ({})", is_dry_run ? "Would copy" : "Copied", model.name, size);
    case CopyFate::repaired:
      return fmt::format("{} {}, which was damaged there ({})",
                         is_dry_run ? "Would repair" : "Repaired", model.name, size);
    default:
      return fmt::format("Verified {}, which was there already", model.name);
  }
}

std::string summary_of_copy(const CopyReport& report) {
  std::map<CopyFate, std::uint64_t> models;
  std::uint64_t other_files = 0;
  std::uint64_t bytes = 0;
  for (const CopiedModel& model : report.models) {
    bytes += model.bytes;
    if (model.is_model || model.fate == CopyFate::not_copied) {
      ++models[model.fate];
    } else if (model.fate != CopyFate::was_there) {
      ++other_files;
    }
  }
  std::vector<std::string> parts{fmt::format(
      "{}{} {} ({})", counted(models[CopyFate::copied] + models[CopyFate::repaired], "model"),
      other_files > 0 ? " and " + counted(other_files, "other file") : "",
      report.is_dry_run ? "to copy" : "copied", format_size(bytes))};
  if (models[CopyFate::was_there] > 0) {
    parts.push_back(fmt::format("{} there already", models[CopyFate::was_there]));
  }
  if (models[CopyFate::not_copied] > 0) {
    parts.push_back(fmt::format("{} not copied", models[CopyFate::not_copied]));
  }
  std::string verdict;
  if (report.is_dry_run) {
    verdict = " This was a dry run: nothing was changed.";
  } else if (report.is_complete()) {
    verdict = " All of it is synced, and was read back with the right digest.";
  }
  return fmt::format("{}: {}.{}", report.destination, join(parts, ", "), verdict);
}

}  // namespace

std::string to_text(const CopyReport& report) {
  std::vector<std::string> lines;
  for (const CopiedModel& model : report.models) {
    if (model.is_model && model.fate != CopyFate::not_copied) {
      lines.push_back(line_on(model, report.is_dry_run));
    }
  }
  lines.insert(lines.end(), report.notes.begin(), report.notes.end());
  if (!report.models.empty()) {
    lines.push_back(summary_of_copy(report));
  }
  for (const Path& source : report.damaged_sources) {
    lines.emplace_back("The source is damaged. See what to do about that, and then copy again:");
    lines.push_back("  " + shell_line({"blobcheck", source.string()}));
  }
  std::string out;
  for (const std::string& line : lines) {
    out += printable(line) + '\n';
  }
  return out;
}

std::vector<std::string> complaints_of(const CopyReport& report) {
  // A full or unplugged disk is one cause for many models.
  std::map<std::string, std::vector<std::string>> names_by_cause;
  for (const CopiedModel& model : report.models) {
    if (model.fate == CopyFate::not_copied) {
      names_by_cause[model.why_not].push_back(model.name);
    }
  }
  std::vector<std::string> complaints;
  for (const auto& [cause, names] : names_by_cause) {
    complaints.push_back(fmt::format("{} {} not copied: {}", some_of(names, 10),
                                     names.size() > 1 ? "were" : "was", cause));
  }
  complaints.insert(complaints.end(), report.errors.begin(), report.errors.end());
  for (const std::string& warning : report.warnings) {
    complaints.push_back("warning: " + warning);
  }
  return complaints;
}

}  // namespace blobcheck::report
