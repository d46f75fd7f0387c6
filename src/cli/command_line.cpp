// Turns the arguments into Options, and suggests what a mistyped word may have meant.
//
// This is the only file that includes CLI11. Its typed options are templates that are slow to
// compile, so it only splits the arguments here, and the table in options.cpp converts the values.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/shell.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/configuration.h"
#include "cli/options.h"
#include "cli/output.h"
#include "domain/model_format.h"
#include "platform/file_info.h"
#include "platform/terminal.h"

namespace blobcheck::cli {
namespace {

using Words = std::vector<std::string>;

// Whether at most `typos` letters are wrong, missing, added, or swapped with their neighbours.
bool is_within(std::string_view typed, std::string_view word, int typos) {
  const auto [a, b] = std::mismatch(typed.begin(), typed.end(), word.begin(), word.end());
  typed = {a, typed.end()};
  word = {b, word.end()};
  if (typed.empty() || word.empty()) {
    return std::ssize(typed) + std::ssize(word) <= typos;
  }
  const auto after = [&](std::size_t of_typed, std::size_t of_word) {
    return is_within(typed.substr(of_typed), word.substr(of_word), typos - 1);
  };
  const bool is_swap =
      typed.size() > 1 && word.size() > 1 && typed[0] == word[1] && typed[1] == word[0];
  return typos > 0 && (after(1, 1) || after(0, 1) || after(1, 0) || (is_swap && after(2, 2)));
}

// The words that can follow `prefix`, which is "" or "quarantine ".
Words command_names(std::string_view prefix = "") {
  Words names;
  for (const CommandSpec& command : command_table()) {
    if (command.name.starts_with(prefix)) {
      names.emplace_back(split(std::string_view(command.name).substr(prefix.size()), ' ').front());
    }
  }
  return names;
}

// Removes and returns the first word that is not an option or its value, if it is one of `names`.
std::optional<std::string> take_command(Words& words, const Words& names) {
  for (auto word = words.begin(); word != words.end() && *word != "--"; ++word) {
    if (std::ranges::count(names, *word) > 0) {
      std::string name = std::move(*word);
      words.erase(word);
      return name;
    }
    if (!word->starts_with('-')) {
      break;
    }
    const OptionSpec* const option = find_option(Command::check, *word);
    if (option != nullptr && !option->placeholder.empty() && word + 1 != words.end()) {
      ++word;
    }
  }
  return std::nullopt;
}

bool asks_for_help(const std::string& word) {
  return word == "--help" || word == "-h";
}

[[noreturn]] void refuse_quarantine_without_command(const Words& words) {
  for (const std::string& word : words) {
    if (const auto name = most_similar(word, command_names("quarantine "))) {
      throw UsageError(
          fmt::format("unknown command '{}'; did you mean quarantine {}?", word, *name));
    }
  }
  throw UsageError(
      "quarantine must be followed by list, restore or purge; to move damaged blobs aside, run "
      "blobcheck STORE --quarantine");
}

std::string hint_on_option(Command command, const std::string& option) {
  const std::string name = option.substr(std::min(option.find_first_not_of('-'), option.size()));
  for (const CommandSpec& other : command_table()) {
    if (other.name == name) {
      return fmt::format("; did you mean blobcheck {}?", name);
    }
    if (find_option(other.command, option) != nullptr) {
      return fmt::format("; did you mean blobcheck {} {}?", other.name, option);
    }
  }
  Words names{"help"};
  for (const OptionSpec& known : option_table()) {
    if (known.belongs_to(command)) {
      names.push_back(known.name.substr(2));
    }
  }
  const auto similar = name.size() > 1 ? most_similar(name, names) : std::nullopt;
  return similar ? fmt::format("; did you mean --{}?", *similar) : "";
}

// Puts what is no option in `operands`. CLI11 leaves those and the unknown options together.
void take_operands(const CommandSpec& command, const Words& rest, Words& operands) {
  bool is_after_dashes = false;
  for (const std::string& word : rest) {
    if (is_after_dashes || word.size() < 2 || word[0] != '-' ||
        (word[1] >= '0' && word[1] <= '9')) {
      operands.push_back(word);
    } else if (word == "--") {
      is_after_dashes = true;
    } else {
      const std::string option = word.substr(0, word.find('='));
      throw UsageError(fmt::format("{} has no option {}{}", command.name, option,
                                   hint_on_option(command.command, option)));
    }
  }
}

// Fills `given` and `operands`. Returns false if the words ask for help.
bool split_arguments(const CommandSpec& command, const Words& words, Options& options) {
  CLI::App app;
  app.allow_extras();
  app.allow_windows_style_options(false);
  for (const OptionSpec& option : option_table()) {
    if (!option.belongs_to(command.command)) {
      continue;
    }
    if (option.placeholder.empty()) {
      app.add_flag_callback(option.name, [&] { options.given.push_back({&option, ""}); });
      continue;
    }
    const auto take = [&](const Words& values) {
      if (values.size() > 1 && !option.rules.is_repeatable) {
        throw UsageError(option.name + " can be given only once");
      }
      for (const std::string& value : values) {
        options.given.push_back({&option, value});
      }
      return true;
    };
    app.add_option(option.name, CLI::callback_t(take))->take_all();
  }
  try {
    app.parse(Words(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    return false;
  } catch (const CLI::ArgumentMismatch&) {
    throw UsageError(words.back() + " needs a value");
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  // CLI11 counts --repair=false, but makes no call for it.
  for (const OptionSpec& option : option_table()) {
    if (option.belongs_to(command.command) && app.count(option.name) > 0 &&
        std::ranges::count(options.given, &option, &Options::Given::option) == 0) {
      options.turned_off.push_back(&option);
    }
  }
  take_operands(command, app.remaining(), options.operands);
  return true;
}

void apply_options(Options& options) {
  for (const Options::Given& given : options.given) {
    const OptionSpec& option = *given.option;
    const OptionSpec* const needed = find_option(options.command, option.rules.needs);
    if (needed != nullptr &&
        std::ranges::count(options.given, needed, &Options::Given::option) == 0) {
      throw UsageError(fmt::format("{} works only together with {}", option.name, needed->name));
    }
    try {
      option.apply(options, given.value);
    } catch (const UsageError& error) {
      throw UsageError(option.name + ": " + error.what());
    }
  }
  if (options.request.repair.in_place && options.request.repair.by_copy) {
    throw UsageError("--in-place and --by-copy rule each other out; give only one");
  }
}

void check_operands(const CommandSpec& command, const Options& options) {
  const Words& operands = options.operands;
  const std::string usage =
      fmt::format("blobcheck {} [OPTIONS] {}", command.name, command.operands);
  if (command.operands.empty()) {
    if (!operands.empty()) {
      throw UsageError(
          fmt::format("unexpected argument '{}'; {} takes none", operands[0], command.name));
    }
    return;
  }
  const std::size_t needed = command.command == Command::copy ? 2 : 1;
  if (operands.size() < needed && !command.operands.starts_with('[')) {
    throw UsageError("an argument is missing; the usage is " + usage);
  }
  if (operands.size() > needed && command.operands.find("...") == std::string::npos) {
    throw UsageError(
        fmt::format("unexpected argument '{}'; the usage is {}", operands[needed], usage));
  }
  if (options.request.stores.digest && operands.size() != 1) {
    throw UsageError("--digest is for exactly one file: blobcheck FILE --digest HEX");
  }
  // With a deadline, no path may be touched here, and the check reports it.
  if (options.request.stores.digest && !options.deadline && platform::is_directory(operands[0])) {
    throw UsageError(fmt::format("--digest is for one file, and '{}' is a directory", operands[0]));
  }
  // After quarantine, the first operand may be a digest.
  if (options.request.stores.all && !operands.empty() && !command.name.starts_with("quarantine")) {
    throw UsageError(kAllExcludesStore);
  }
}

// The command that `word` resembles, unless it is a command or a file.
std::optional<std::string> mistyped_command(const std::string& word) {
  const auto name = most_similar(word, command_names());
  return name && name != word && !platform::info_if_known(word) ? name : std::nullopt;
}

// As llama3.2, llama3.2:3b or org/name.
bool could_be_model_name(const std::string& word) {
  const Path path(word);
  return !path.has_root_path() && !word.starts_with('.') && !word.starts_with('~') &&
         !word.ends_with('/') && !word.ends_with('\\') &&
         !format_promised_by(path.filename().string()) &&
         (!path.has_parent_path() || !platform::info_if_known(*path.begin()));
}

// The word is still treated as a store, since it may be one on a drive that is not mounted.
void hint_on_first_operand(const CommandSpec& command, const std::string& word) {
  const bool is_check = command.command == Command::check;
  if (const auto name = is_check ? mistyped_command(word) : std::nullopt) {
    complain(fmt::format("there is no command or directory '{}'; did you mean blobcheck {}?", word,
                         *name));
  } else if (could_be_model_name(word) && !platform::info_if_known(word)) {
    const Words suggestion = is_check ? Words{"blobcheck", "--model", word}
                                      : Words{"blobcheck", command.name, "--model", word};
    complain(fmt::format("if '{}' is the name of a model, run {}", word, shell_line(suggestion)));
  }
}

void refuse_mangled_arguments(const Words& words) {
  for (const std::string& word : words) {
    if (word.empty()) {
      throw UsageError("an argument is empty; is a variable in your script unset?");
    }
    // Windows' shells make one argument of `"D:\My Models\" --dry-run`, and the flag would be lost.
    if (kIsWindows && word.find('"') != std::string::npos) {
      throw UsageError(fmt::format(
          "the argument {} has a quote in it: leave out the backslash at the end of a path", word));
    }
  }
}

std::optional<Options> parse_command(const CommandSpec& command, const Words& words,
                                     Session& session) {
  Options options{.command = command.command};
  if (!split_arguments(command, words, options)) {
    platform::print(command_help(command));
    return std::nullopt;
  }
  add_configuration(command, options, session);
  apply_options(options);
  check_operands(command, options);
  if (options.version) {
    platform::print(version_text(options.request.reading.kernel));
    return std::nullopt;
  }
  // The hint may look at a path that hangs, which a service or a run with a deadline must not risk.
  if (command.command <= Command::protect && !options.deadline && !options.operands.empty()) {
    hint_on_first_operand(command, options.operands.front());
  }
  return options;
}

}  // namespace

std::optional<std::string> most_similar(const std::string& typed,
                                        const std::vector<std::string>& words) {
  const int most_typos = typed.size() < 6 ? 1 : 2;
  for (int typos = 0; typos <= most_typos; ++typos) {
    for (const std::string& word : words) {
      if (is_within(lower_case(typed), word, typos)) {
        return word;
      }
    }
  }
  return std::nullopt;
}

std::optional<Options> parse_command_line(std::span<const char* const> arguments,
                                          Session& session) {
  Words words(arguments.begin(), arguments.end());
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (words.size() == 1 && asks_for_help(words[0])) {
    platform::print(overview_help());
    return std::nullopt;
  }
  refuse_mangled_arguments(words);
  const std::optional<std::string> typed = take_command(words, command_names());
  std::string name = typed.value_or("check");
  if (name == "quarantine") {
    const auto second = take_command(words, command_names("quarantine "));
    if (!second && std::ranges::any_of(words, asks_for_help)) {
      platform::print(quarantine_help());
      return std::nullopt;
    }
    if (!second) {
      refuse_quarantine_without_command(words);
    }
    name += ' ' + *second;
  }
  try {
    return parse_command(*std::ranges::find(command_table(), name, &CommandSpec::name), words,
                         session);
  } catch (const UsageError& error) {
    if (const auto meant = typed || words.empty() || words.front().starts_with('-')
                               ? std::nullopt
                               : mistyped_command(words.front())) {
      throw UsageError(
          fmt::format("{}; is '{}' meant to be {}?", error.what(), words.front(), *meant));
    }
    throw;
  }
}

}  // namespace blobcheck::cli
