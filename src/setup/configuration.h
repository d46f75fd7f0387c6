#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/path.h"
#include "domain/failure.h"

// config.toml as a file: where it is, and what it says. Which options there are is up to cli/.
namespace blobcheck::setup {

// "FILE, line 3: the cause".
class BadConfiguration : public Failure {
 public:
  BadConfiguration(const Path& file, std::size_t line, const std::string& cause);
  using Failure::Failure;
};

struct Setting {
  enum class Type : std::uint8_t { boolean, number, string, other };
  struct Value {
    Type type = Type::other;
    std::string text;  // "true", "2.5", or a string without its quotes.
    std::size_t line = 0;
  };

  std::string key;
  std::size_t line = 0;
  bool is_list = false;
  bool is_table = false;
  std::vector<Value> values;  // One, unless it is a list.
};

struct Configuration {
  Path file;
  std::optional<std::string> text;  // Nothing if there is no such file.
  std::vector<Path> paths;          // Absolute, one for each entry of the list.
  std::size_t line_of_paths = 0;    // 0 if the key is absent.
  std::vector<Setting> options;     // Every other key, in the order of the file.

  // What a path in this file means: "~" is the home, and a relative one starts beside the file.
  [[nodiscard]] Path path_meant_by(const Setting::Value& value) const;
};

// $BLOBCHECK_CONFIG, or else the usual one. Nothing if the user has no home. It touches no file.
std::optional<Path> default_configuration_file();

// These two throw BadConfiguration.
Configuration read_configuration(const Path& file);
Configuration parse_configuration(const Path& file, std::string text);

}  // namespace blobcheck::setup
