#include "cli/command_line.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "hash/kernel.h"
#include "io/terminal.h"
#include "model/text.h"
#include "model/units.h"
#include "stores/catalogue.h"

namespace blobcheck::cli {
namespace {

constexpr const char* kExamples = R"(Examples:
  blobcheck                                   check Ollama's store, wherever it is
  blobcheck ~/.ollama/models --model llama3.2 check one model before loading it
  blobcheck --quick                           read only what changed since the last check
  blobcheck repair                            put the right bytes back
  blobcheck repair --from /backup --offline   the same, from a backup
  blobcheck --quarantine                      move damaged blobs aside, so that a pull fetches them
  blobcheck quarantine list ~/.ollama/models  see what was moved

Exit status: 0 clean, 1 damaged, 2 wrong command line, 3 not everything was checked.)";

std::string kernel_names() {
  std::vector<std::string> names;
  for (const hash::Kernel& kernel : hash::available_kernels()) {
    names.emplace_back(kernel.name);
  }
  return join(names, ", ");
}

std::string version_text(const Options& options) {
  const hash::Kernel* const forced = hash::find_kernel(options.kernel);
  return fmt::format("blobcheck {}\nkernel: {} (this CPU can run {})\n", BLOBCHECK_VERSION,
                     (forced != nullptr ? *forced : hash::available_kernels().front()).name,
                     kernel_names());
}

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

void add_kind(CLI::App& app, Options& options) {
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

void add_state_options(CLI::App& app, Options& options) {
  app.add_flag("--quick", options.quick,
               "Skip blobs over 1 MiB that are unchanged since they were last verified");
  add_duration(app, "--max-age", options.max_age,
               "With --quick, read again what was verified longer ago than D (default 30d)");
  app.add_option("--state-dir", options.state_dir, "Where checkpoints and stamps are kept")
      ->type_name("DIR");
  app.add_flag("--no-state", options.no_state, "Keep and use no checkpoints or stamps");
}

void add_output_options(CLI::App& app, Options& options) {
  add_choice(app, "--format", "F", options.format, {"text", "json"}, "Standard output as");
}

void add_check_options(CLI::App& app, Options& options) {
  add_repeatable(app, "--model", "NAME", options.models, "Only this model's blobs");
  app.add_flag("--quarantine", options.quarantine,
               "Move damaged blobs aside, so that the owner fetches them again");
  add_kind(app, options);
  add_output_options(app, options);
  app.add_flag("--from-disk", options.from_disk,
               "Read past the page cache, and leave the cache as it was");
  add_state_options(app, options);
  add_engine_options(app, options);
}

CLI::App& add_command(CLI::App& parent, const std::string& name, const std::string& help,
                      Options& options, Command command) {
  return *parent.add_subcommand(name, help)->callback([&options, command] {
    options.command = command;
  });
}

CLI::Option& add_stores(CLI::App& app, Options& options) {
  return *app.add_option("STORE", options.stores,
                         "Default: $OLLAMA_MODELS, or each of Ollama's usual places that exists")
              ->type_name("");
}

void add_repair_command(CLI::App& app, Options& options) {
  CLI::App& repair =
      add_command(app, "repair", "Put the right bytes back, fetching only what is damaged", options,
                  Command::repair);
  add_stores(repair, options);
  add_repeatable(repair, "--from", "DIR", options.from,
                 "Another store or a folder of files to take good bytes from");
  repair.add_flag("--offline", options.offline, "Open no connection");
  repair.add_flag("--insecure", options.insecure,
                  "Allow plain HTTP; certificates are still verified");
  repair.add_flag("--dry-run", options.dry_run, "Only tell the plan");
  add_duration(repair, "--stall-timeout", options.stall_timeout,
               "Give up on a connection that is silent for D (default 15s)");
  add_check_options(repair, options);
  repair.get_option("--quarantine")->description("Move aside what cannot be mended");
}

void add_quarantine_commands(CLI::App& app, Options& options) {
  CLI::App& group = *app.add_subcommand("quarantine", "List, restore or purge what was moved aside")
                         ->require_subcommand(1);
  const auto add = [&](const char* name, const char* help, Command command) -> CLI::App& {
    CLI::App& sub = add_command(group, name, help, options, command);
    sub.add_option_function<std::string>(
           "STORE", [&](const std::string& store) { options.stores = {store}; }, "The store")
        ->type_name("")
        ->required();
    sub.add_option("DIGEST", options.digests,
                   "A digest, or its first 8 or more digits; default: all")
        ->type_name("");
    add_kind(sub, options);
    return sub;
  };
  add("list", "Show what is in quarantine", Command::quarantine_list);
  add("restore", "Put files back; never overwrites", Command::quarantine_restore);
  add("purge", "Delete files for good", Command::quarantine_purge)
      .add_flag("--yes", options.yes, "Delete without asking");
}

void describe_commands(CLI::App& app, Options& options) {
  app.require_subcommand(0, 1);
  CLI::App& check =
      add_command(app, "check", "Hash every blob; changes nothing in the store (the default)",
                  options, Command::check);
  add_stores(check, options);
  add_check_options(check, options);
  add_repair_command(app, options);
  add_quarantine_commands(app, options);
}

// `check` is the default command, so the first page of help has its options.
std::string overview(const CLI::App& app, const CLI::App& check) {
  const CLI::Formatter formatter;
  return fmt::format("{}\n\nUsage: blobcheck [COMMAND] [OPTIONS] [STORE...]\n{}{}{}\n{}\n",
                     app.get_description(),
                     formatter.make_subcommands(&app, CLI::AppFormatMode::Normal),
                     formatter.make_positionals(&check),
                     formatter.make_groups(&check, CLI::AppFormatMode::Normal), kExamples);
}

// Puts the command first: `check` if there is none, and one that follows options in front of them.
std::vector<std::string> with_command_first(const CLI::App& app, std::vector<std::string> words) {
  const auto commands = app.get_subcommands({});
  const CLI::App* const check = app.get_subcommand("check");
  for (auto word = words.begin(); word != words.end() && *word != "--"; ++word) {
    if (!word->starts_with('-')) {
      if (std::none_of(commands.begin(), commands.end(),
                       [&](const CLI::App* command) { return command->get_name() == *word; })) {
        break;
      }
      std::rotate(words.begin(), word, word + 1);
      return words;
    }
    const CLI::Option* const option = check->get_option_no_throw(*word);
    if (option != nullptr && option->get_items_expected_min() > 0 && word + 1 != words.end()) {
      ++word;
    }
  }
  words.insert(words.begin(), "check");
  return words;
}

}  // namespace

std::optional<Options> parse_command_line(std::span<const char* const> arguments) {
  Options options;
  CLI::App app("The fsck for model stores: holds every blob against the digest that names it.",
               "blobcheck");
  describe_commands(app, options);
  bool wants_version = false;
  CLI::App& check = *app.get_subcommand("check");
  check.add_flag("--version", wants_version, "Print the version and the kernel, and exit");

  const std::vector<std::string> given(arguments.begin(), arguments.end());
  if (given.size() == 1 && (given[0] == "--help" || given[0] == "-h" || given[0] == "help")) {
    io::print(overview(app, check));
    return std::nullopt;
  }
  if (std::find(given.begin(), given.end(), "") != given.end()) {
    throw UsageError("an argument is empty; is a variable in your script unset?");
  }
  try {
    std::vector<std::string> words = with_command_first(app, given);
    std::reverse(words.begin(), words.end());
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    io::print(app.help());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (wants_version) {
    io::print(version_text(options));
    return std::nullopt;
  }
  return options;
}

}  // namespace blobcheck::cli
