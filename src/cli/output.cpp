#include "cli/output.h"

#include <algorithm>
#include <array>
#include <new>

#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/report_file.h"
#include "domain/failure.h"
#include "platform/service.h"
#include "platform/terminal.h"
#include "report/formats.h"
#include "report/json.h"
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

std::string render_for_file(const Report& report, const Path& path) {
  const std::string name = lower_case(path.string());
  return std::find_if(kFormats.begin(), kFormats.end(),
                      [&](const Format& format) {
                        return !format.suffix.empty() && name.ends_with(format.suffix);
                      })
      ->render(report);
}

std::vector<Path> store_roots(const Report& report) {
  std::vector<Path> roots;
  for (const StoreReport& store : report.stores) {
    if (!store.kind.empty()) {
      roots.emplace_back(store.path);
    }
  }
  return roots;
}

platform::Priority priority_of(const Report& report) {
  if (report.verdict() == Verdict::damaged) {
    return platform::Priority::error;
  }
  const auto had_damage = [](const StoreReport& store) {
    return std::ranges::any_of(store.findings, &Finding::repaired);
  };
  return report.verdict() == Verdict::incomplete || std::ranges::any_of(report.stores, had_damage)
             ? platform::Priority::warning
             : platform::Priority::info;
}

// Only JSON lists every finding, which can take more memory than the check did.
void print_json(const Report& report) {
  std::string pending;
  report::write_json(report, [&](std::string_view piece) {
    if (pending.size() >= kMiB) {
      platform::print(pending);
      pending.clear();
    }
    pending += piece;
  });
  platform::print(pending);
}

void print_in_format(const Report& report, const OutputOptions& options) {
  if (options.format == "json") {
    print_json(report);
  } else if (options.format != "text") {
    platform::print(std::find_if(kFormats.begin(), kFormats.end(), [&](const Format& format) {
                      return format.name == options.format;
                    })->render(report));
  } else if (!options.quiet || report.verdict() != Verdict::clean) {
    constexpr platform::Channel kOutput = platform::Channel::output;
    const auto width =
        platform::is_terminal(kOutput) ? std::optional(output_width()) : std::nullopt;
    const std::string text = report::to_text(report, platform::wants_colour(kOutput), width);
    platform::print(platform::with_priority(text, priority_of(report), kOutput));
  }
}

}  // namespace

std::vector<std::string> format_names() {
  return column(&Format::name);
}

std::vector<std::string> report_suffixes() {
  return column(&Format::suffix);
}

std::size_t output_width() {
  constexpr platform::Channel kOutput = platform::Channel::output;
  return platform::is_terminal(kOutput)
             ? std::min(platform::terminal_width(kOutput), report::kWidestProse)
             : report::kWidestProse;
}

bool has_json(const OutputOptions& options) {
  return options.format == "json" ||
         std::ranges::any_of(options.report_files, [](const Path& path) {
           return lower_case(path.string()).ends_with(".json");
         });
}

void complain(std::string_view message) {
  platform::print_aside(platform::with_priority("blobcheck: " + printable(message) + '\n',
                                                platform::Priority::warning,
                                                platform::Channel::errors));
}

void complain_of_current_exception() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    platform::print_aside(kOutOfMemory);
  } catch (const Failure& failure) {
    complain(failure.message());
  } catch (const Stopped&) {
    complain("the run was stopped before it could finish");
  } catch (const std::exception& error) {
    complain(error.what());
  }
}

int exit_status(Verdict verdict, const OutputOptions& options) {
  if (verdict == Verdict::damaged) {
    return options.format == "monitoring" ? 2 : 1;
  }
  return verdict == Verdict::clean ? 0 : kExitIncomplete;
}

// A report that cannot be written changes the verdict, so the others are then written again.
void write_reports(Report& report, std::vector<Path> paths, const Publish& publish) {
  const auto fails = [&](const Path& path) {
    try {
      publish({path, render_for_file(report, path), store_roots(report)});
      return false;
    } catch (const Failure& failure) {
      report.errors.push_back(failure.message());
      return true;
    }
  };
  for (bool has_failed = true; has_failed;) {
    has_failed = std::erase_if(paths, fails) > 0;
  }
}

int print_report(Report report, const OutputOptions& options) {
  if (!options.quiet || report.verdict() != Verdict::clean) {
    for (const std::string& warning : report.warnings) {
      complain("warning: " + warning);
    }
  }
  // The text has the errors too, and a terminal need not show them twice.
  if (options.format != "text" || !platform::is_terminal(platform::Channel::output)) {
    for (const std::string& error : report.errors) {
      complain(error);
    }
  }
  try {
    print_in_format(report, options);
  } catch (const Failure& failure) {
    complain(failure.message());
    report.errors.push_back(failure.message());
  }
  return exit_status(report.verdict(), options);
}

}  // namespace blobcheck::cli
