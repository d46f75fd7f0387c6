#include "cli/option_sets.h"

#include <fmt/core.h>

#include "cli/output.h"
#include "hash/kernel.h"
#include "base/text.h"
#include "base/units.h"
#include "stores/catalogue.h"

namespace blobcheck::cli {
namespace {

// An option whose value `parse` reads. `expected` completes "... is not".
template <typename Value, typename Parse>
void add_parsed(CLI::App& app, const std::string& name, const std::string& placeholder,
                Value& value, Parse parse, const std::string& expected, const std::string& help) {
  const auto take = [&value, parse, name, expected](const std::string& text) {
    const auto parsed = parse(text);
    if (!parsed) {
      throw UsageError(fmt::format("{}: '{}' is not {}", name, text, expected));
    }
    value = *parsed;
  };
  app.add_option_function<std::string>(name, take, help)->type_name(placeholder);
}

void add_duration(CLI::App& app, const std::string& name,
                  std::optional<std::chrono::nanoseconds>& value, const std::string& help) {
  add_parsed(app, name, "D", value, parse_duration, "a duration, such as 500ms, 60s, 2h or 7d",
             help);
}

void add_choice(CLI::App& app, const std::string& name, const std::string& placeholder,
                std::string& value, const std::vector<std::string>& choices,
                const std::string& help) {
  const auto parse = [choices](const std::string& text) {
    const bool is_known = std::find(choices.begin(), choices.end(), text) != choices.end();
    return is_known ? std::optional(text) : std::nullopt;
  };
  add_parsed(app, name, placeholder, value, parse, "one of " + join(choices, ", "),
             help + ": " + join(choices, ", "));
}

// Takes one value each time, so that it never swallows a STORE that follows.
void add_repeatable(CLI::App& app, const std::string& name, const std::string& placeholder,
                    std::vector<std::string>& values, const std::string& help) {
  app.add_option(name, values, help + "; repeatable")
      ->type_name(placeholder)
      ->allow_extra_args(false);
}

void add_state_options(CLI::App& app, Options& options) {
  app.add_flag("--quick", options.quick,
               "Skip blobs over 1 MiB that are unchanged since they were last verified");
  add_duration(app, "--max-age", options.max_age,
               "With --quick, read again what was verified longer ago than D (default 30d)");
  app.add_option("--state-dir", options.state_dir, "Where checkpoints and stamps are kept")
      ->type_name("DIR");
  app.add_flag("--no-state", options.no_state, "Keep and use no checkpoints or stamps");
}

std::optional<Shard> parse_shard(const std::string& text) {
  const auto parts = split(text, '/');
  const auto index = parse_count(parts.front());
  const auto count = parse_count(parts.back());
  if (parts.size() != 2 || !index || !count || *index >= *count) {
    return std::nullopt;
  }
  return Shard{*index, *count};
}

void add_bounds(CLI::App& app, Options& options) {
  add_duration(app, "--deadline", options.deadline, "Stop reading after D (500ms, 60s, 2h)");
  const auto parse_rate = [](const std::string& text) {
    const auto rate = parse_size(text);
    return rate > 0U ? rate : std::nullopt;
  };
  add_parsed(app, "--rate-limit", "R", options.rate_limit, parse_rate,
             "a rate above 0, such as 200M",
             "Read at most R bytes a second (K, M and G are powers of 1024)");
  add_parsed(app, "--shard", "I/N", options.shard, parse_shard, "a part I/N, with I from 0 to N-1",
             "Only part I of N, counted from 0");
}

}  // namespace

std::string kernel_names() {
  std::vector<std::string> names;
  for (const hash::Kernel& kernel : hash::available_kernels()) {
    names.emplace_back(kernel.name);
  }
  return join(names, ", ");
}

void add_kind_option(CLI::App& app, Options& options) {
  add_choice(app, "--kind", "KIND", options.kind, stores::kind_names(),
             "The kind of store, found by itself if left out");
}

void add_engine_options(CLI::App& app, Options& options) {
  const auto parse_jobs = [](const std::string& text) {
    const auto jobs = parse_count(text);
    return jobs > 0U ? jobs : std::nullopt;
  };
  add_parsed(app, "--jobs", "N", options.jobs, parse_jobs, "a number of threads",
             "Threads (default: the CPUs that this process may use)");
  const auto parse_kernel = [](const std::string& text) {
    return hash::find_kernel(text) != nullptr ? std::optional(text) : std::nullopt;
  };
  add_parsed(app, "--kernel", "NAME", options.kernel, parse_kernel,
             "a kernel that this CPU can run: " + kernel_names(),
             "The SHA-256 kernel: " + kernel_names());
}

void add_output_options(CLI::App& app, Options& options) {
  add_choice(app, "--format", "F", options.format, format_names(), "Standard output as");
  const std::string suffixes = join(report_suffixes(), ", ");
  add_repeatable(app, "--report", "FILE", options.report_files,
                 "Also write a report, atomically: " + suffixes);
  app.get_option("--report")->each([suffixes](const std::string& path) {
    const auto known = report_suffixes();
    if (std::none_of(known.begin(), known.end(), [&](const std::string& suffix) {
          return lower_case(path).ends_with(suffix);
        })) {
      throw UsageError(fmt::format("--report: '{}' does not end in one of {}", path, suffixes));
    }
  });
  app.add_flag("--quiet", options.quiet, "Print no text if the verdict is clean");
}

void add_check_options(CLI::App& app, Options& options) {
  add_repeatable(app, "--model", "NAME", options.models, "Only this model's blobs");
  app.add_flag("--quarantine", options.quarantine,
               "Move damaged blobs aside, so that the owner fetches them again");
  app.add_flag("--all", options.all, "With no STORE: every store of every kind in a usual place")
      ->excludes("STORE");
  add_kind_option(app, options);
  add_output_options(app, options);
  app.add_option("--host", options.host,
                 "The host that reports name; shards of one store need the same")
      ->type_name("NAME");
  app.add_flag("--from-disk", options.from_disk,
               "Read past the page cache, and leave the cache as it was");
  add_state_options(app, options);
  add_bounds(app, options);
  add_engine_options(app, options);
}

void add_repair_options(CLI::App& app, Options& options) {
  add_repeatable(app, "--from", "DIR", options.from,
                 "Another store or a folder of files to take good bytes from");
  app.add_flag("--offline", options.offline, "Open no connection");
  app.add_flag("--insecure", options.insecure, "Allow plain HTTP; certificates are still verified");
  app.add_flag("--dry-run", options.dry_run, "Only tell the plan");
  add_duration(app, "--stall-timeout", options.stall_timeout,
               "Give up on a connection that is silent for D (default 15s)");
  add_check_options(app, options);
  app.get_option("--quarantine")->description("Move aside what cannot be mended");
}

}  // namespace blobcheck::cli
