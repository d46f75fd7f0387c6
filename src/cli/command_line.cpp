#include "cli/command_line.h"

#include <fmt/format.h>

#include <map>

#include "base/shell.h"
#include "base/system.h"
#include "cli/option_sets.h"
#include "cli/output.h"
#include "cli/suggestions.h"
#include "domain/model_format.h"
#include "hash/choice.h"
#include "platform/file_info.h"
#include "platform/terminal.h"

namespace blobcheck::cli {
namespace {

constexpr const char* kExamples = R"(Examples:
  blobcheck                                   check Ollama's store, wherever it is
  blobcheck {store} --model llama3.2 check one model before loading it
  blobcheck --all                             check every store in a usual place, Hugging Face's too
  blobcheck {directory}                  check a directory of .gguf, .safetensors and .pt files
  blobcheck seal {directory}             record their digests, so that checks see any change
  blobcheck --quick                           read only what changed since the last check
  blobcheck repair                            put the right bytes back
  blobcheck repair --from {backup} --offline   the same, from a backup
  blobcheck protect                           keep 2% of parity, so that repair needs no source
  {watch}
  blobcheck --quarantine                      move damaged blobs aside, so that a pull fetches them
  blobcheck quarantine list                   see what was moved
  blobcheck --quiet --report audit.html       say nothing unless something is wrong, and write a page
  blobcheck repair --help                     the options of another command

Exit status: 0 clean, 1 damaged, 2 wrong command line, 3 not everything was checked.)";

constexpr const char* kDefaultStores =
    kIsWindows ? "Default: %OLLAMA_MODELS%, or each of Ollama's usual places that exists"
               : "Default: $OLLAMA_MODELS, or each of Ollama's usual places that exists";

// Windows PowerShell passes a "~" on as it is, and only Linux has the guard.
std::string examples() {
  return fmt::format(
      kExamples, fmt::arg("store", kIsWindows ? R"(D:\Ollama\models)" : "~/.ollama/models"),
      fmt::arg("directory", kIsWindows ? R"(D:\Comfy\weights)" : "~/ComfyUI/models"),
      fmt::arg("backup", kIsWindows ? R"(E:\copy)" : "/backup"),
      fmt::arg("watch",
               kIsLinux
                   ? "sudo blobcheck watch STORE --guard --repair never let a damaged model load"
                   : "blobcheck watch --repair                    check each blob as it arrives, "
                     "and repair it"));
}

std::string version_text(const hash::Kernel* forced) {
  return fmt::format("blobcheck {}\nkernel: {} (this CPU can run {})\n", BLOBCHECK_VERSION,
                     (forced != nullptr ? *forced : hash::preferred_kernel()).name, kernel_names());
}

// A subcommand, and the options that it is parsed into.
template <typename Options>
struct Subcommand {
  CLI::App& app;
  Options& options;
};

// If the command line has this command, its options end up in `chosen`.
template <typename Options>
Subcommand<Options> add_command(CLI::App& parent, const std::string& name, const std::string& help,
                                Command& chosen) {
  const auto options = std::make_shared<Options>();
  return {*parent.add_subcommand(name, help)->callback([&chosen, options] { chosen = *options; }),
          *options};
}

void add_one_path(CLI::App& app, const char* name, const char* help, std::optional<Path>& path) {
  const auto take = [&path](const std::string& text) { path = text; };
  app.add_option_function<std::string>(name, take, help)->type_name("");
}

void add_checking_commands(CLI::App& app, Command& chosen) {
  const auto check = add_command<CheckCommand>(
      app, "check", "Hash every blob; changes nothing in the store (the default)", chosen);
  add_paths(check.app, "STORE", check.options.request.stores.paths, kDefaultStores);
  add_check_options(check.app, check.options.request, check.options.run, check.options.output);

  const auto repair = add_command<RepairCommand>(
      app, "repair", "Put the right bytes back, fetching only what is damaged", chosen);
  add_paths(repair.app, "STORE", repair.options.request.check.stores.paths, kDefaultStores);
  add_repair_options(repair.app, repair.options);

  const auto protect = add_command<ProtectCommand>(
      app, "protect", "Keep what it takes to repair with no network and no backup", chosen);
  add_paths(protect.app, "STORE", protect.options.request.check.stores.paths, kDefaultStores);
  add_protect_options(protect.app, protect.options);

  const auto prestart = add_command<PrestartCommand>(
      app, "prestart",
      "The server's pre-start hook: a check with --quick --deadline 60s that exits 0", chosen);
  CheckCommand& hook = prestart.options.check;
  add_paths(prestart.app, "STORE", hook.request.stores.paths, kDefaultStores);
  add_prestart_options(prestart.app, prestart.options);

  const auto watch = add_command<WatchCommand>(
      app, "watch",
      kIsLinux ? "Keep running: verify each blob as it arrives, and guard every load"
               : "Keep running: verify each blob as it arrives",
      chosen);
  add_paths(watch.app, "STORE", watch.options.check.request.stores.paths, kDefaultStores);
  add_watch_options(watch.app, watch.options);
}

void add_quarantine_commands(CLI::App& app, Command& chosen) {
  using Verb = report::QuarantineVerb;
  CLI::App& group = *app.add_subcommand("quarantine", "List, restore or purge what was moved aside")
                         ->require_subcommand(1);
  const auto add = [&](const char* name, const char* help, Verb verb) {
    const auto command = add_command<QuarantineCommand>(group, name, help, chosen);
    command.options.verb = verb;
    add_one_path(command.app, "STORE", kDefaultStores, command.options.store_or_digest);
    command.app
        .add_option("DIGEST", command.options.request.digests,
                    "A digest, or its first 8 or more digits; default: all")
        ->type_name("");
    add_selection_options(command.app, command.options.request.stores);
    return command;
  };
  add("list", "Show what is in quarantine", Verb::list);
  add("restore", "Put files back; never overwrites", Verb::restore);
  const auto purge = add("purge", "Delete files for good", Verb::purge);
  purge.app.add_flag("--yes", purge.options.yes, "Delete without asking");
}

// --help lists the groups in the order of their first options, and the everyday ones come first.
void group_options(CLI::App& command) {
  const std::map<std::string, std::vector<std::string>> groups{
      {"Choosing what to check", {"--service", "--kind", "--loadable", "--ignore-missing"}},
      {"Reports", {"--format", "--report", "--quiet", "--host"}},
      {"Speed, limits and saved state",
       {"--from-disk", "--max-age", "--state-dir", "--no-state", "--deadline", "--rate-limit",
        "--shard", "--jobs", "--kernel", "--stall-timeout", "--first-byte-timeout"}}};
  for (const auto& [group, names] : groups) {
    for (const std::string& name : names) {
      if (CLI::Option* const option = command.get_option_no_throw(name)) {
        option->group(group);
      }
    }
  }
}

void describe_commands(CLI::App& app, Command& chosen) {
  app.require_subcommand(0, 1);
  add_checking_commands(app, chosen);
  add_quarantine_commands(app, chosen);

  const auto seal = add_command<SealCommand>(
      app, "seal", "Record the digests of plain files, in DIR/SHA256SUMS", chosen);
  add_seal_options(seal.app, seal.options);

  const auto merge = add_command<MergeCommand>(
      app, "merge", "Make one report from shards, or from many hosts", chosen);
  add_paths(merge.app, "REPORT", merge.options.reports, "A JSON report").required();
  add_output_options(merge.app, merge.options.output);

  const auto selftest = add_command<SelftestCommand>(
      app, "selftest", "Break a scratch store on purpose, and watch each check fail", chosen);
  add_one_path(selftest.app, "DIR",
               kIsWindows ? "A directory on the file system to try; default: %TEMP%"
                          : "A directory on the file system to try; default: $TMPDIR or /tmp",
               selftest.options.directory);
  add_engine_options(selftest.app, selftest.options.reading);
  for (CLI::App* const command : app.get_subcommands({})) {
    group_options(*command);
  }
}

// `check` is the default command, so the first page of help has its options.
std::string overview(const CLI::App& app, const CLI::App& check) {
  const CLI::Formatter formatter;
  return fmt::format("{}\n\nUsage: blobcheck [COMMAND] [OPTIONS] [STORE...]\n{}{}{}\n{}\n",
                     app.get_description(),
                     formatter.make_subcommands(&app, CLI::AppFormatMode::Normal),
                     formatter.make_positionals(&check),
                     formatter.make_groups(&check, CLI::AppFormatMode::Normal), examples());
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

// As llama3.2, llama3.2:3b or org/name.
bool could_be_model_name(const std::string& word) {
  const Path path(word);
  return !path.has_root_path() && !word.starts_with('.') && !word.starts_with('~') &&
         !format_promised_by(path.filename().string()) &&
         (!path.has_parent_path() || !platform::info_if_known(*path.begin()));
}

// The word is still taken for a store, since it may be one on a drive that is not mounted.
void point_out_mistyped_word(const CLI::App& app, const CheckCommand& check) {
  if (check.request.stores.paths.empty()) {
    return;
  }
  const std::string word = check.request.stores.paths.front().string();
  if (platform::info_if_known(word)) {
    return;
  }
  if (const auto command = similar_command(app, word)) {
    complain(fmt::format("'{}' is no command and no directory; did you mean blobcheck {}?", word,
                         *command));
  } else if (could_be_model_name(word)) {
    complain(fmt::format("if '{}' is the name of a model, run {}", word,
                         shell_line({"blobcheck", "--model", word})));
  }
}

// Windows' shells make one argument of `"D:\My Models\" --dry-run`, and the flag would be lost.
void refuse_swallowed_quote(const std::vector<std::string>& given) {
  for (const std::string& word : given) {
    if (kIsWindows && word.find('"') != std::string::npos) {
      throw UsageError(fmt::format(
          "the argument {} has a quote in it: leave out the backslash at the end of a path", word));
    }
  }
}

}  // namespace

std::optional<Command> parse_command_line(std::span<const char* const> arguments) {
  Command chosen;
  CLI::App app("The fsck for model stores: checks that each file still has the hash that names it.",
               "blobcheck");
  describe_commands(app, chosen);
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
  refuse_swallowed_quote(given);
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
  if (const CheckCommand* const command = std::get_if<CheckCommand>(&chosen)) {
    point_out_mistyped_word(app, *command);
    if (wants_version) {
      platform::print(version_text(command->request.reading.kernel));
      return std::nullopt;
    }
  }
  return chosen;
}

}  // namespace blobcheck::cli
