#include "cli/configuration.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/units.h"
#include "cli/output.h"
#include "operations/supervisor.h"
#include "platform/file_info.h"
#include "platform/paths.h"
#include "platform/process.h"

namespace blobcheck::cli {
namespace {

using setup::BadConfiguration;
using setup::Configuration;
using setup::Setting;

constexpr std::array<std::string_view, 5> kCommandsWithConfiguration{"check", "repair", "protect",
                                                                     "watch", "status"};

const Options::Given* find_given(const std::vector<Options::Given>& given, std::string_view name) {
  const auto found = std::ranges::find_if(
      given, [&](const Options::Given& one) { return one.option->name == name; });
  return found == given.end() ? nullptr : &*found;
}

// The file has `paths` in place of the first two.
bool is_key(const OptionSpec& option) {
  return option.belongs_to(Command::watch) && option.name != "--all" &&
         option.name != "--service" && option.name != "--config";
}

const OptionSpec& option_for(const Configuration& configuration, const Setting& setting) {
  std::string name = setting.key;
  std::replace(name.begin(), name.end(), '_', '-');
  std::vector<std::string> keys{"paths"};
  for (const OptionSpec& option : option_table()) {
    if (is_key(option) && option.name == "--" + name) {
      return option;
    }
    if (is_key(option)) {
      keys.push_back(option.name.substr(2));
    }
  }
  std::string hint = "the keys are paths and the options of blobcheck watch";
  if (setting.is_table) {
    hint = "the file has no sections, so write each key at the top";
  } else if (name == "all" || name == "service") {
    hint = "list the stores in paths, as blobcheck setup does";
  } else if (const auto similar = most_similar(name, keys)) {
    hint = fmt::format("did you mean {}?", *similar);
  }
  throw BadConfiguration(configuration.file, setting.line,
                         fmt::format("unknown key '{}'; {}", setting.key, hint));
}

void require_type(const Configuration& configuration, const Setting& setting,
                  const OptionSpec& option) {
  const auto refuse = [&](std::size_t line, const char* expected) {
    throw BadConfiguration(configuration.file, line,
                           fmt::format("{} must be {}", setting.key, expected));
  };
  const bool is_switch = option.placeholder.empty();
  if (setting.is_list && !option.rules.is_repeatable) {
    refuse(setting.line, is_switch ? "true or false" : "one value, not a list");
  }
  // The placeholders of counts, durations, rates and percentages are single letters.
  const bool takes_number = option.placeholder.size() == 1;
  for (const Setting::Value& value : setting.values) {
    if (is_switch && value.type != Setting::Type::boolean) {
      refuse(value.line, "true or false, without quotes");
    }
    if (!is_switch && value.type != Setting::Type::string &&
        !(takes_number && value.type == Setting::Type::number)) {
      refuse(value.line, takes_number ? "a number, or a string in quotes" : "a string in quotes");
    }
  }
}

// No shell has expanded a "~", and a service's working directory means nothing.
std::string argument_for(const Configuration& configuration, const OptionSpec& option,
                         const Setting::Value& value) {
  const std::string& kind = option.placeholder;
  const bool is_path = kind == "DIR" || kind == "FILE" ||
                       (kind == "DIR|URL" && value.text.find("://") == std::string::npos) ||
                       (kind == "PROGRAM" && Path(value.text).has_parent_path());
  if (is_path) {
    return configuration.path_meant_by(value).string();
  }
  return kind.empty() ? "" : value.text;
}

// The watch takes every key. Another command takes those without which it would not see what the
// watch sees: the ones that the watch's advice repeats, and where and how large the parity is.
const OptionSpec* counterpart_in(Command command, const OptionSpec& key) {
  using Advice = OptionSpec::Advice;
  if (command == Command::repair && key.rules.advice == Advice::repair) {
    return find_option(
        command, key.rules.advised_as.empty() ? std::string_view(key.name) : key.rules.advised_as);
  }
  const bool is_shared = command == Command::watch || key.rules.advice == Advice::all ||
                         (command == Command::protect && key.rules.needs == "--protect");
  return is_shared ? find_option(command, key.name) : nullptr;
}

void add_options(const std::vector<Options::Given>& configured, Options& options) {
  const std::vector<Options::Given> typed = options.given;
  for (const auto& [key, value] : configured) {
    const OptionSpec* const option = counterpart_in(options.command, *key);
    const bool is_overridden = find_given(typed, key->name) != nullptr ||
                               std::ranges::count(options.turned_off, option) > 0 ||
                               (key->name == "--no-state" && find_given(typed, "--state-dir"));
    if (option != nullptr && !is_overridden) {
      options.given.push_back({option, value});
    }
  }
  // `from` in the file is no mistake in a watch without --repair: it waits for one with it.
  for (std::size_t i = typed.size(); i < options.given.size();) {
    const OptionSpec* const needed =
        find_option(options.command, options.given[i].option->rules.needs);
    if (needed != nullptr && find_given(options.given, needed->name) == nullptr) {
      options.given.erase(options.given.begin() + static_cast<std::ptrdiff_t>(i));
      i = typed.size();
    } else {
      ++i;
    }
  }
  std::stable_sort(options.given.begin(), options.given.end(),
                   [](const auto& a, const auto& b) { return a.option < b.option; });
}

Configuration read_usual_configuration() {
  const std::optional<Path> file = setup::default_configuration_file();
  const bool is_named = platform::environment("BLOBCHECK_CONFIG").has_value();
  // After `sudo -u`, $HOME may still be that of another user, who lets nobody in.
  if (!file || (!is_named && !platform::is_directory(file->parent_path()))) {
    return {};
  }
  Configuration configuration = setup::read_configuration(*file);
  if (is_named && !configuration.text) {
    complain(fmt::format("warning: BLOBCHECK_CONFIG names {}, which does not exist", *file));
  }
  return configuration;
}

Configuration configuration_for(const Options& options, Session& session) {
  const Options::Given* const named = find_given(options.given, "--config");
  const auto read = [file = named != nullptr ? named->value : ""] {
    if (file.empty()) {
      return read_usual_configuration();
    }
    Configuration configuration = setup::read_configuration(file);
    if (!configuration.text) {
      throw BadConfiguration(fmt::format("--config: {} does not exist", configuration.file));
    }
    return configuration;
  };
  const Options::Given* const deadline = find_given(options.given, "--deadline");
  if (deadline == nullptr || options.command == Command::watch) {
    return read();
  }
  // The home may hang as any store may.
  const operations::Runtime& runtime = session.runtime.emplace(operations::Runtime::Parts());
  operations::Supervisor supervisor(
      runtime, {.deadline = parse_duration(deadline->value).value_or(std::chrono::seconds(0))});
  std::optional<Configuration> configuration = supervisor.run(read);
  if (!configuration) {
    throw Failure(
        "nothing was checked, because the configuration's file system did not respond in time; "
        "give a STORE to check it without the configuration");
  }
  return std::move(*configuration);
}

}  // namespace

ConfiguredOptions options_in(const Configuration& configuration) {
  ConfiguredOptions configured{.watch = {.command = Command::watch}};
  std::vector<const OptionSpec*> seen;
  for (const Setting& setting : configuration.options) {
    const OptionSpec& option = option_for(configuration, setting);
    if (std::ranges::count(seen, &option) > 0) {
      throw BadConfiguration(configuration.file, setting.line,
                             option.name.substr(2) + " is set twice; remove one");
    }
    seen.push_back(&option);
    require_type(configuration, setting, option);
    for (const Setting::Value& value : setting.values) {
      if (value.type == Setting::Type::boolean && value.text == "false") {
        configured.turned_off.push_back(&option);
        continue;
      }
      configured.given.push_back({&option, argument_for(configuration, option, value)});
      try {
        option.apply(configured.watch, configured.given.back().value);
      } catch (const UsageError& error) {
        throw BadConfiguration(configuration.file, value.line, setting.key + ": " + error.what());
      }
    }
  }
  return configured;
}

void add_configuration(const CommandSpec& command, Options& options, Session& session) {
  const auto has = [&](std::string_view name) {
    return find_given(options.given, name) != nullptr;
  };
  const bool names_stores =
      !options.operands.empty() || has("--all") || has("--service") || has("--kind");
  // The watch's options must not widen or narrow what a purge deletes, so only the paths count.
  if (command.name.starts_with("quarantine") && has("--all")) {
    options.configured_paths = configuration_for(options, session).paths;
    return;
  }
  // A script that names its store works whatever is in the file.
  const bool wants_file = !names_stores || command.command == Command::watch ||
                          command.name == "status" || has("--config");
  if (std::ranges::count(kCommandsWithConfiguration, command.name) == 0 || !wants_file ||
      has("--version")) {
    return;
  }
  const Configuration configuration = configuration_for(options, session);
  add_options(options_in(configuration).given, options);
  if (!names_stores) {
    options.configured_paths = configuration.paths;
  }
}

}  // namespace blobcheck::cli
