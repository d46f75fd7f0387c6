#include "cli/output.h"

#include <algorithm>
#include <array>

#include "cli/report_file.h"
#include "platform/error.h"
#include "platform/terminal.h"
#include "base/escape.h"
#include "base/text.h"
#include "report/html.h"
#include "report/json.h"
#include "report/monitoring.h"
#include "report/prometheus.h"
#include "report/text.h"

namespace blobcheck::cli {
namespace {

struct Format {
  std::string_view name;    // Empty if it is only for files.
  std::string_view suffix;  // Empty if it is only for standard output.
  std::string (*render)(const Report&);
};

constexpr std::array<Format, 5> kFormats{{
    {"text", ".txt", [](const Report& report) { return report::to_text(report, false); }},
    {"json", ".json", report::to_json},
    {"", ".html", report::to_html},
    {"prometheus", ".prom", report::to_prometheus},
    {"monitoring", "", report::to_monitoring},
}};

std::vector<std::string> column(std::string_view Format::*member) {
  std::vector<std::string> values;
  for (const Format& format : kFormats) {
    if (!(format.*member).empty()) {
      values.emplace_back(format.*member);
    }
  }
  return values;
}

void write_report(const Report& report, const std::string& path) {
  const Format& format = *std::find_if(kFormats.begin(), kFormats.end(), [&](const Format& known) {
    return !known.suffix.empty() && lower_case(path).ends_with(known.suffix);
  });
  publish_report(path, format.render(report), report.stores);
}

// A report that cannot be written changes the verdict, so the others are then written again.
void write_reports(Report& report, std::vector<std::string> paths) {
  for (bool has_failed = true; has_failed;) {
    has_failed = std::erase_if(paths, [&](const std::string& path) {
                   try {
                     write_report(report, path);
                     return false;
                   } catch (const platform::Error& error) {
                     report.errors.emplace_back(error.what());
                     return true;
                   }
                 }) > 0;
  }
}

void print_report(const Report& report, const Options& options) {
  if (options.format != "text") {
    platform::print(std::find_if(kFormats.begin(), kFormats.end(), [&](const Format& format) {
                return format.name == options.format;
              })->render(report));
  } else if (!options.quiet || report.verdict() != Verdict::clean) {
    platform::print(report::to_text(report, platform::wants_colour(platform::Channel::output)));
  }
}

int exit_status(Verdict verdict, const Options& options) {
  if (verdict == Verdict::damaged) {
    return options.format == "monitoring" ? 2 : 1;
  }
  return verdict == Verdict::clean ? 0 : kExitIncomplete;
}

}  // namespace

std::vector<std::string> format_names() {
  return column(&Format::name);
}

std::vector<std::string> report_suffixes() {
  return column(&Format::suffix);
}

void complain(std::string_view message) {
  platform::print_aside("blobcheck: " + printable(message) + '\n');
}

int deliver(Report report, const Options& options) {
  write_reports(report, options.report_files);
  if (!options.quiet || report.verdict() != Verdict::clean) {
    for (const std::string& warning : report.warnings) {
      complain("warning: " + warning);
    }
  }
  // The text has the errors too, and a terminal need not show them twice.
  if (options.format != "text" || !platform::is_terminal(platform::Channel::output)) {
    std::for_each(report.errors.begin(), report.errors.end(), complain);
  }
  try {
    print_report(report, options);
  } catch (const platform::Error& error) {
    complain(error.what());
    report.errors.emplace_back(error.what());
  }
  return exit_status(report.verdict(), options);
}

}  // namespace blobcheck::cli
