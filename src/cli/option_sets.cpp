#include "cli/option_sets.h"

#include <fmt/core.h>

#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/output.h"
#include "hash/known_answer.h"
#include "parity/plan.h"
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

template <typename Duration>
void add_duration(CLI::App& app, const std::string& name, Duration& value,
                  const std::string& help) {
  add_parsed(app, name, "D", value, parse_duration, "a duration, such as 500ms, 60s, 2h or 7d",
             help);
}

void add_choice(CLI::App& app, const std::string& name, const std::string& placeholder,
                std::string& value, const std::vector<std::string>& choices,
                const std::string& help) {
  app.add_option(name, value, help + ": " + join(choices, ", "))
      ->type_name(placeholder)
      ->check(CLI::IsMember(choices).description(""));
}

template <typename Value>
CLI::Option* add_list(CLI::App& app, const std::string& name, std::vector<Value>& values,
                      const std::string& help) {
  const auto take = [&values](const std::vector<std::string>& texts) {
    values.assign(texts.begin(), texts.end());
  };
  return app.add_option_function<std::vector<std::string>>(name, take, help);
}

// Takes one value each time, so that it never swallows a STORE that follows.
template <typename Value>
void add_repeatable(CLI::App& app, const std::string& name, const std::string& placeholder,
                    std::vector<Value>& values, const std::string& help) {
  add_list(app, name, values, help + "; repeatable")
      ->type_name(placeholder)
      ->allow_extra_args(false);
}

void add_stamp_options(CLI::App& app, operations::ReadOptions& reading) {
  app.add_flag("--quick", reading.quick,
               "Skip blobs over 1 MiB that are unchanged since they were last verified");
  add_duration(app, "--max-age", reading.max_age,
               "With --quick, read again what was verified longer ago than D (default 30d)");
}

void add_state_options(CLI::App& app, RunOptions& run) {
  app.add_option("--state-dir", run.state_dir, "Where checkpoints and stamps are kept")
      ->type_name("DIR");
  app.add_flag("--no-state", run.no_state, "Keep and use no checkpoints or stamps");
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

void add_bounds(CLI::App& app, operations::CheckRequest& request, RunOptions& run) {
  add_duration(app, "--deadline", run.deadline, "Stop reading after D (500ms, 60s, 2h)");
  const auto parse_rate = [](const std::string& text) {
    const auto rate = parse_size(text);
    return rate > 0U ? rate : std::nullopt;
  };
  add_parsed(app, "--rate-limit", "R", request.reading.rate_limit, parse_rate,
             "a rate above 0, such as 200M",
             "Read at most R bytes a second (K, M and G are powers of 1024)");
  add_parsed(app, "--shard", "I/N", request.shard, parse_shard, "a part I/N, with I from 0 to N-1",
             "Only part I of N, counted from 0");
}

void add_source_options(CLI::App& app, repair::RepairOptions& options) {
  add_repeatable(app, "--from", "DIR", options.from,
                 "Another store or a directory of files to take good bytes from");
  app.add_flag("--offline", options.offline, "Open no connection");
  app.add_flag("--insecure", options.network.allows_plain_http,
               "Allow plain HTTP; certificates are still verified");
}

void add_parity_options(CLI::App& app, repair::ProtectOptions& options) {
  app.add_option_function<std::string>(
         "--to", [&options](const std::string& text) { options.to = text; },
         "Keep it in this directory, best on another disk, and not in the store")
      ->type_name("DIR");
  const auto parse_percent = [](std::string text) {
    text.resize(text.size() - (text.ends_with('%') ? 1 : 0));
    double percent = 0;
    const bool fits =
        CLI::detail::lexical_cast(text, percent) && percent > 0 && percent <= parity::kMostPercent;
    return fits ? std::optional(std::max(percent, parity::kLeastPercent)) : std::nullopt;
  };
  add_parsed(app, "--parity", "P", options.parity_percent, parse_percent,
             "a percentage above 0 and up to 100",
             "Parity for each blob over 1 MiB, in percent of its size (default 2)");
}

void only_with(CLI::App& app, const char* flag, std::initializer_list<const char*> options) {
  for (const char* const option : options) {
    app.get_option(option)->needs(flag);
  }
}

}  // namespace

std::string kernel_names() {
  std::vector<std::string> names;
  for (const hash::Kernel& kernel : hash::available_kernels()) {
    names.emplace_back(kernel.name);
  }
  return join(names, ", ");
}

CLI::Option& add_paths(CLI::App& app, const std::string& name, std::vector<Path>& paths,
                       const std::string& help) {
  return *add_list(app, name, paths, help)->type_name("");
}

void add_selection_options(CLI::App& app, stores::Selection& selection) {
  app.add_flag("--all", selection.all, "With no STORE: every store of every kind in a usual place");
  app.add_flag("--service", selection.of_service,
               "With no STORE: the store that ollama.service is set to use; needs systemd")
      ->check([](const std::string&) { return kIsLinux ? "" : "it needs systemd, and so Linux"; });
  add_choice(app, "--kind", "KIND", selection.kind, stores::kind_names(),
             "The kind of store, found by itself if left out");
}

void add_engine_options(CLI::App& app, operations::ReadOptions& reading) {
  const auto parse_jobs = [](const std::string& text) {
    const auto jobs = parse_count(text);
    return jobs > 0U ? jobs : std::nullopt;
  };
  add_parsed(app, "--jobs", "N", reading.jobs, parse_jobs, "a number of threads",
             "Threads (default: the CPUs that this process may use)");
  const auto parse_kernel = [](const std::string& text) {
    const hash::Kernel* const kernel = hash::find_kernel(text);
    if (kernel != nullptr && !hash::gives_known_answer(*kernel)) {
      throw UsageError(fmt::format(
          "--kernel: {} gives wrong answers on this machine; blobcheck selftest tries each kernel",
          kernel->name));
    }
    return kernel != nullptr ? std::optional(kernel) : std::nullopt;
  };
  add_parsed(app, "--kernel", "NAME", reading.kernel, parse_kernel,
             "a kernel that this CPU can run: " + kernel_names(),
             "The SHA-256 kernel: " + kernel_names());
}

void add_output_options(CLI::App& app, OutputOptions& options) {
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

void add_check_options(CLI::App& app, operations::CheckRequest& request, RunOptions& run,
                       OutputOptions& output) {
  add_repeatable(app, "--model", "NAME", request.models,
                 "Only this model's blobs; NAME@REVISION in a Hugging Face cache");
  app.add_flag("--loadable", request.must_load,
               "Count a model file that cannot load as damage, though its digest is right");
  app.add_flag("--ignore-missing", request.ignores_absent,
               "A file that a checksum list or a set names may be absent");
  app.add_flag("--quarantine", request.quarantine,
               "Move damaged blobs aside, so that the owner fetches them again");
  add_selection_options(app, request.stores);
  app.get_option("--all")->excludes("STORE");
  add_output_options(app, output);
  app.add_option("--host", request.host,
                 "The host that reports name; shards of one store need the same")
      ->type_name("NAME");
  app.add_flag("--from-disk", request.reading.from_disk,
               kThisSystem == System::macos
                   ? "Read past the page cache, and drop the files from it"
                   : "Read past the page cache, and leave the cache as it was");
  add_stamp_options(app, request.reading);
  add_state_options(app, run);
  add_bounds(app, request, run);
  add_engine_options(app, request.reading);
}

void add_protect_options(CLI::App& app, ProtectCommand& command) {
  add_parity_options(app, command.request.options);
  add_check_options(app, command.request.check, command.run, command.output);
}

void add_prestart_options(CLI::App& app, PrestartCommand& command) {
  app.add_flag("--strict", command.strict, "Exit as check does; no deadline unless one is given");
  app.add_flag("--repair", command.repairs, "Repair what is found, before any --quarantine");
  add_source_options(app, command.repair);
  only_with(app, "--repair", {"--from", "--offline", "--insecure"});
  add_check_options(app, command.check.request, command.check.run, command.check.output);
}

void add_watch_options(CLI::App& app, WatchCommand& command) {
  app.add_flag("--guard", command.guards,
               "Hold each open of a blob until it has a verdict; needs Linux, and CAP_SYS_ADMIN");
  app.add_flag("--strict", command.strict, "Fail an open that gets no verdict in time");
  app.add_flag("--repair", command.repairs, "Repair what is found, before any --quarantine");
  add_source_options(app, command.repair);
  app.add_flag("--in-place", command.repair.in_place,
               "Patch the file itself, as --guard always does");
  app.add_flag("--protect", command.protects, "Keep copies and parity of each blob that verifies");
  add_parity_options(app, command.protect);
  add_check_options(app, command.check.request, command.check.run, command.check.output);
  for (const char* const option : {"--shard", "--loadable", "--quick", "--format"}) {
    app.remove_option(app.get_option(option));
  }
  add_choice(app, "--format", "F", command.check.output.format, {"text", "json"},
             "One line for each event, as");
  app.get_option("--deadline")->description("Hold an open for at most D (default 2m)");
  app.get_option("--max-age")
      ->description("Read again what was verified longer ago than D (default 30d)");
  app.get_option("--quiet")->description("Print no text for what is intact");
  only_with(app, "--guard", {"--strict", "--deadline"});
  only_with(app, "--repair", {"--from", "--offline", "--insecure", "--in-place"});
  only_with(app, "--protect", {"--to", "--parity"});
}

void add_seal_options(CLI::App& app, SealCommand& command) {
  const auto take = [&command](const std::string& text) { command.request.directory = text; };
  app.add_option_function<std::string>("DIR", take,
                                       "A directory of files; its SHA256SUMS gets their digests")
      ->type_name("")
      ->required();
  app.add_flag("--update", command.request.update,
               "Also renew the lines of modified files, and drop those of absent ones");
  app.add_flag("--quiet", command.quiet, "Print only warnings and errors");
  add_state_options(app, command.run);
  add_engine_options(app, command.request.reading);
}

void add_repair_options(CLI::App& app, RepairCommand& command) {
  repair::RepairOptions& options = command.request.options;
  add_source_options(app, options);
  app.add_flag("--in-place", options.in_place,
               "Patch the file itself, with no room needed for a copy");
  app.add_flag("--revert", options.revert, "Also undo your own edits and moves of plain files");
  app.add_flag("--dry-run", options.dry_run, "Only tell the plan");
  add_duration(app, "--stall-timeout", options.network.stall_timeout,
               "Give up on a transfer that is silent for D (default 15s)");
  add_duration(app, "--first-byte-timeout", options.network.first_byte_timeout,
               "Wait D for a transfer to begin (default 90s)");
  add_check_options(app, command.request.check, command.run, command.output);
  app.get_option("--quarantine")->description("Move aside what cannot be repaired");
}

}  // namespace blobcheck::cli
