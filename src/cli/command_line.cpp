#include "cli/command_line.h"

#include <fmt/core.h>

#include "cli/option_sets.h"
#include "cli/output.h"
#include "cli/suggestions.h"
#include "hash/kernel.h"
#include "platform/file_info.h"
#include "platform/terminal.h"

namespace blobcheck::cli {
namespace {

constexpr const char* kExamples = R"(Examples:
  blobcheck                                   check Ollama's store, wherever it is
  blobcheck ~/.ollama/models --model llama3.2 check one model before loading it
  blobcheck --all                             check every store in a usual place, Hugging Face's too
  blobcheck --quick                           read only what changed since the last check
  blobcheck repair                            put the right bytes back
  blobcheck repair --from /backup --offline   the same, from a backup
  blobcheck --quarantine                      move damaged blobs aside, so that a pull fetches them
  blobcheck quarantine list                   see what was moved
  blobcheck --quiet --report audit.html       say nothing unless something is wrong, and write a page
  blobcheck repair --help                     the options of another command

Exit status: 0 clean, 1 damaged, 2 wrong command line, 3 not everything was checked.)";

constexpr const char* kDefaultStores =
    "Default: $OLLAMA_MODELS, or each of Ollama's usual places that exists";

std::string version_text(const Options& options) {
  const hash::Kernel* const forced = hash::find_kernel(options.kernel);
  return fmt::format("blobcheck {}\nkernel: {} (this CPU can run {})\n", BLOBCHECK_VERSION,
                     (forced != nullptr ? *forced : hash::available_kernels().front()).name,
                     kernel_names());
}

CLI::App& add_command(CLI::App& parent, const std::string& name, const std::string& help,
                      Options& options, Command command) {
  return *parent.add_subcommand(name, help)->callback([&options, command] {
    options.command = command;
  });
}

CLI::Option& add_stores(CLI::App& app, Options& options) {
  return *app.add_option("STORE", options.stores, kDefaultStores)->type_name("");
}

CLI::Option& add_one_path(CLI::App& app, const char* name, const char* help, Options& options) {
  const auto take = [&options](const std::string& path) { options.stores = {path}; };
  return *app.add_option_function<std::string>(name, take, help)->type_name("");
}

void add_quarantine_commands(CLI::App& app, Options& options) {
  CLI::App& group = *app.add_subcommand("quarantine", "List, restore or purge what was moved aside")
                         ->require_subcommand(1);
  const auto add = [&](const char* name, const char* help, Command command) -> CLI::App& {
    CLI::App& sub = add_command(group, name, help, options, command);
    add_one_path(sub, "STORE", kDefaultStores, options);
    sub.add_option("DIGEST", options.digests,
                   "A digest, or its first 8 or more digits; default: all")
        ->type_name("");
    add_kind_option(sub, options);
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

  CLI::App& repair =
      add_command(app, "repair", "Put the right bytes back, fetching only what is damaged", options,
                  Command::repair);
  add_stores(repair, options);
  add_repair_options(repair, options);

  CLI::App& prestart =
      add_command(app, "prestart",
                  "The server's pre-start hook: a check with --quick --deadline 60s that exits 0",
                  options, Command::prestart);
  add_stores(prestart, options);
  prestart.add_flag("--strict", options.strict,
                    "Exit as check does; no deadline unless one is given");
  add_check_options(prestart, options);

  add_quarantine_commands(app, options);

  CLI::App& merge = add_command(app, "merge", "Make one report from shards, or from many hosts",
                                options, Command::merge);
  merge.add_option("REPORT", options.reports_to_merge, "A JSON report")->type_name("")->required();
  add_output_options(merge, options);

  CLI::App& selftest =
      add_command(app, "selftest", "Break a scratch store on purpose, and watch each check fail",
                  options, Command::selftest);
  add_one_path(selftest, "DIR", "A folder on the file system to try; default: $TMPDIR or /tmp",
               options);
  add_engine_options(selftest, options);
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

std::string hint_on_command(const CLI::App& app, const std::vector<std::string>& words) {
  const auto command = similar_command(app, words.front());
  return command && command != words.front() && !platform::info_if_known(words.front())
             ? fmt::format("; is '{}' meant to be {}?", words.front(), *command)
             : "";
}

[[noreturn]] void refuse(const CLI::App& app, const CLI::ParseError& error,
                         const std::vector<std::string>& words) {
  const CLI::App* const quarantine = app.get_subcommand("quarantine");
  if (!quarantine->parsed() || !quarantine->get_subcommands().empty()) {
    const bool has_unknown_words = dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr;
    throw UsageError(error.what() + (has_unknown_words ? hint_on_options(app, words) : "") +
                     hint_on_command(app, words));
  }
  for (const std::string& word : words) {
    if (const auto action = similar_command(*quarantine, word)) {
      throw UsageError(
          fmt::format("'{}' is no action; did you mean quarantine {}?", word, *action));
    }
  }
  throw UsageError(
      "quarantine needs list, restore or purge; to move damaged blobs aside, run blobcheck "
      "STORE --quarantine");
}

// The word is still taken for a store, since it may be one on a drive that is not mounted.
void point_out_mistyped_command(const CLI::App& app, const Options& options) {
  if (options.command != Command::check || options.stores.empty()) {
    return;
  }
  const std::string& word = options.stores.front();
  if (const auto command = similar_command(app, word); command && !platform::info_if_known(word)) {
    complain(fmt::format("'{}' is no command and no folder; did you mean blobcheck {}?", word,
                         *command));
  }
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

  std::vector<std::string> given(arguments.begin(), arguments.end());
  if (given.size() > 1 && given[0] == "help") {
    given.erase(given.begin());
    given.emplace_back("--help");
  }
  if (given.size() == 1 && (given[0] == "--help" || given[0] == "-h" || given[0] == "help")) {
    platform::print(overview(app, check));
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
    platform::print(app.help());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    refuse(app, error, given);
  }
  point_out_mistyped_command(app, options);
  if (wants_version) {
    platform::print(version_text(options));
    return std::nullopt;
  }
  return options;
}

}  // namespace blobcheck::cli
