#pragma once

#include <map>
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

// The words of a setting's value, less their quotes and escapes. Like systemd, it drops the rest of
// the value at a bad escape or a quote that is not closed.
std::vector<std::string> words_of_setting(std::string_view value);

// What each letter after a "%" stands for, as far as that is known here.
using Specifiers = std::map<char, std::string>;

struct FilledText {
  std::string text;         // Empty in both cases below.
  bool is_known = true;     // False if only systemd knows the value of a specifier.
  bool is_refused = false;  // systemd has no such specifier, and ignores the text.
};

FilledText with_specifiers_filled(std::string_view text, const Specifiers& specifiers);

// Those of an EnvironmentFile=, in order.
std::vector<Assignment> variables_in(std::string_view file);

}  // namespace blobcheck::stores::ollama
