#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// How systemd spells settings. Nothing here touches a file.
namespace blobcheck::stores::ollama {

struct Assignment {
  std::string name;
  std::string value;

  bool operator==(const Assignment&) const = default;
};

// Those of a unit file's [Service] section, in order.
std::vector<Assignment> service_settings_in(std::string_view unit);

// The words of a setting's value, less their quotes and escapes.
std::vector<std::string> words_of_setting(std::string_view value);

// As the system's manager fills them in. Nothing if one of them is not known here.
std::optional<std::string> with_specifiers_filled(std::string_view text);

// Those of an EnvironmentFile=, in order.
std::vector<Assignment> variables_in(std::string_view file);

}  // namespace blobcheck::stores::ollama
