#include "report/formats.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/escape.h"
#include "report/merge/merge.h"
#include "report/phrases.h"

namespace blobcheck::report {
namespace {

// Together these stay under the 8 KiB of a plugin's output that Nagios reads.
constexpr std::size_t kMostDetailLines = 20;
constexpr std::size_t kLongestPluginLine = 320;

// A "|" would start performance data, on any line.
std::string plugin_text(std::string_view text) {
  const std::string safe = printable(text);
  std::string out;
  for (const char c : safe) {
    const bool starts_character = (static_cast<unsigned char>(c) & 0xc0U) != 0x80U;
    if (out.size() >= kLongestPluginLine && starts_character) {
      return out + "...";
    }
    out += c == '|' ? std::string("\\x7c") : std::string(1, c);
  }
  return out;
}

std::string plugin_summary(const Report& report, const Overview& overview) {
  std::string text = report_headline(report);
  if (!overview.damaged_models.empty()) {
    text += " (" + some_of(overview.damaged_models, 3) + ')';
  }
  if (const std::string scope = scope_of(report); !scope.empty()) {
    text += "; " + scope;
  }
  return report.stores.size() == 1 ? text + "; " + report.stores[0].path : text;
}

std::string performance_data(const Report& report, const Overview& overview) {
  return fmt::format(
      "verified={};;;0 unchanged={};;;0 damaged={};;0;0 unverified={};;;0 "
      "damaged_models={};;0;0 read={}B;;;0 time={:.3f}s;;;0",
      overview.blobs.verified, overview.blobs.unchanged, overview.blobs.damaged,
      overview.blobs.unverified, overview.damaged_models.size(), overview.bytes_read,
      report.seconds);
}

std::string plugin_details(const Report& report, const Overview& overview) {
  std::string out;
  std::size_t count = 0;
  const auto add = [&](const auto& make_line) {
    if (++count <= kMostDetailLines) {
      out.append(plugin_text(make_line())).append("\n");
    }
  };
  for (const std::string& error : report.errors) {
    add([&] { return "error: " + error; });
  }
  for (const Severity severity : {Severity::damage, Severity::unverified}) {
    for (const StoreReport& store : report.stores) {
      for (const Finding& finding : store.findings) {
        if (finding.is_open(severity)) {
          add([&] {
            return fmt::format("{}: {}{}{}: {}: {}", name_of(finding.kind),
                               some_of(finding.models, 3), finding.models.empty() ? "" : " in ",
                               overview.location_of(store), finding.path, finding.message);
          });
        }
      }
    }
  }
  for (const std::string& warning : dropped_damage_warnings(report)) {
    add([&] { return "warning: " + warning; });
  }
  const auto add_skipped = [&](bool is_store) {
    for (const StoreReport& store : report.stores) {
      for (const Finding& finding : store.findings) {
        if (finding.kind == FindingKind::not_checked && is_skipped_store(finding) == is_store) {
          add([&] { return "notice: " + finding.message; });
        }
      }
    }
  };
  add_skipped(true);
  for (const StoreReport& store : report.stores) {
    for (const std::string& note : notes_of(store, report)) {
      add([&] { return fmt::format("note: {}: {}", overview.location_of(store), note); });
    }
  }
  add_skipped(false);
  for (const StoreReport& store : report.stores) {
    add([&] { return overview.location_of(store) + ": " + blob_summary(store); });
  }
  if (count > kMostDetailLines) {
    out += fmt::format("... and {} more; --format json lists them all\n", count - kMostDetailLines);
  }
  return out;
}

}  // namespace

std::string to_monitoring(const Report& report) {
  const Overview overview(report);
  return fmt::format("BLOBCHECK {} - {} | {}\n{}",
                     by_verdict(report.verdict(), "CRITICAL", "UNKNOWN", "OK"),
                     plugin_text(plugin_summary(report, overview)),
                     performance_data(report, overview), plugin_details(report, overview));
}

}  // namespace blobcheck::report
