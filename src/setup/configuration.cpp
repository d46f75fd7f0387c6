// This is the only file that includes toml++.

#include "setup/configuration.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/escape.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "platform/error.h"
#include "platform/file.h"
#include "platform/file_info.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "platform/user.h"

// Its parser asserts, or assumes, things that a mistyped file disproves, before it reports it.
#pragma push_macro("NDEBUG")
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#define TOML_ENABLE_FORMATTERS 0
#define TOML_ENABLE_WINDOWS_COMPAT 0
#include <toml++/toml.h>
#pragma pop_macro("NDEBUG")

namespace blobcheck::setup {
namespace {

constexpr std::uint64_t kMaxConfigurationBytes = 256 * kKiB;
constexpr const char* kUseSingleQuotes =
    "a backslash starts an escape between double quotes, so write the path as 'D:\\models'";

void require_utf8(const Path& file, std::string_view text) {
  const bool has_half_zeros = text.size() >= 4 && (text[0] == '\0') != (text[1] == '\0') &&
                              (text[2] == '\0') != (text[3] == '\0');
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") || has_half_zeros) {
    throw BadConfiguration(file, 1, "the file is in UTF-16; save it as UTF-8");
  }
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (line.find('\0') != std::string_view::npos) {
      throw BadConfiguration(file, number,
                             "it has zero bytes, as after a power cut; delete the file, and run "
                             "blobcheck setup again");
    }
    if (valid_utf8(line) != line) {
      throw BadConfiguration(file, number, "this is not UTF-8; save the file as UTF-8");
    }
  }
}

std::string hint_on_line(std::string_view line, std::string_view error) {
  if (line.find('\\') != std::string_view::npos && line.find('"') != std::string_view::npos) {
    return fmt::format("; {}", kUseSingleQuotes);
  }
  if (line.find('=') != std::string_view::npos && line.find_first_of("\"'") == line.npos &&
      error.find("redefine") == std::string_view::npos) {
    return "; any value but true, false or a number needs quotes";
  }
  return "";
}

toml::table table_in(const Path& file, const std::string& text) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const std::vector<std::string_view> lines = split(text, '\n');
    const std::size_t number = std::clamp<std::size_t>(error.source().begin.line, 1, lines.size());
    std::string cause(error.description());
    cause.replace(0, 1, lower_case(cause.substr(0, 1)));
    throw BadConfiguration(file, number, cause + hint_on_line(lines[number - 1], cause));
  }
}

Setting::Value value_of(const toml::node& node) {
  const std::size_t line = node.source().begin.line;
  if (const auto* const text = node.as_string()) {
    return {Setting::Type::string, text->get(), line};
  }
  if (const auto* const truth = node.as_boolean()) {
    return {Setting::Type::boolean, truth->get() ? "true" : "false", line};
  }
  if (const auto* const whole = node.as_integer()) {
    return {Setting::Type::number, std::to_string(whole->get()), line};
  }
  if (const auto* const fraction = node.as_floating_point()) {
    return {Setting::Type::number, fmt::format("{}", fraction->get()), line};
  }
  return {Setting::Type::other, "", line};
}

Setting setting_of(const Path& file, const toml::key& key, const toml::node& node) {
  Setting setting{.key = std::string(key.str()),
                  .line = key.source().begin.line,
                  .is_list = node.is_array(),
                  .is_table = node.is_table()};
  if (const toml::array* const list = node.as_array()) {
    for (const toml::node& element : *list) {
      setting.values.push_back(value_of(element));
    }
  } else {
    setting.values.push_back(value_of(node));
  }
  for (const Setting::Value& value : setting.values) {
    if (value.type == Setting::Type::string && value.text.empty()) {
      throw BadConfiguration(file, value.line, setting.key + " has an empty string");
    }
    // "D:\new" is valid TOML, with a line break in it.
    const auto is_impossible = [](unsigned char letter) { return letter < (kIsWindows ? ' ' : 1); };
    if (std::ranges::any_of(value.text, is_impossible)) {
      throw BadConfiguration(
          file, value.line,
          fmt::format("{} has a control character; {}", setting.key, kUseSingleQuotes));
    }
  }
  return setting;
}

void take_paths(const Setting& setting, Configuration& configuration) {
  for (const Setting::Value& value : setting.values) {
    if (!setting.is_list || value.type != Setting::Type::string) {
      throw BadConfiguration(configuration.file, value.line,
                             R"(paths must be a list of strings, as in paths = ["~/models"])");
    }
    configuration.paths.push_back(configuration.path_meant_by(value));
  }
  configuration.line_of_paths = setting.line;
}

}  // namespace

BadConfiguration::BadConfiguration(const Path& file, std::size_t line, const std::string& cause)
    : Failure(fmt::format("{}, line {}: {}", file, line, cause)) {}

// It looks at no file, since any of them may hang.
Path Configuration::path_meant_by(const Setting::Value& value) const {
  Path path(value.text);
  if (*path.begin() == "~") {
    const auto home = platform::home_directory();
    if (!home) {
      throw BadConfiguration(file, value.line, "this user has no home; write the path without ~");
    }
    path = *home / value.text.substr(1);
  } else if (!path.has_root_path()) {
    path = file.parent_path() / path;
  }
  const auto goes_up = [](const Path& name) { return name.filename_is_dot_dot(); };
  return std::any_of(path.begin(), path.end(), goes_up) ? path : platform::absolute_path(path);
}

std::optional<Path> default_configuration_file() {
  if (const auto file = platform::environment("BLOBCHECK_CONFIG")) {
    return *file;
  }
  const auto directory = platform::user_configuration_directory();
  return directory ? std::optional(*directory / "blobcheck" / "config.toml") : std::nullopt;
}

Configuration read_configuration(const Path& file) {
  const Path absolute = platform::absolute_path(file);
  std::optional<std::string> text;
  try {
    if (!platform::link_info_of(absolute)) {
      return {.file = absolute};
    }
    text = platform::read_file_or_pipe(absolute, kMaxConfigurationBytes);
  } catch (const platform::Error& error) {
    throw BadConfiguration("the configuration is unreadable: " + error.message());
  }
  if (!text) {
    throw BadConfiguration(fmt::format("{} is not a configuration: it is larger than {}", absolute,
                                       format_size(kMaxConfigurationBytes)));
  }
  return parse_configuration(absolute, std::move(*text));
}

Configuration parse_configuration(const Path& file, std::string text) {
  require_utf8(file, text);
  const toml::table table = table_in(file, text);
  Configuration configuration{.file = file, .text = std::move(text)};
  for (const auto& [key, node] : table) {
    Setting setting = setting_of(file, key, node);
    if (setting.key == "paths") {
      take_paths(setting, configuration);
    } else {
      configuration.options.push_back(std::move(setting));
    }
  }
  std::sort(configuration.options.begin(), configuration.options.end(),
            [](const Setting& a, const Setting& b) { return a.line < b.line; });
  return configuration;
}

}  // namespace blobcheck::setup
