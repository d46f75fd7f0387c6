#include "hubs/huggingface_settings.h"

#include <algorithm>

#include "base/escape.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "hubs/web_address.h"
#include "platform/file.h"
#include "platform/process.h"

namespace blobcheck::hubs::huggingface {
namespace {

// Windows' own "%NAME%".
std::string with_percents_expanded(std::string path) {
  for (std::size_t at = path.find('%'); at != std::string::npos; at = path.find('%', at)) {
    const std::size_t end = path.find('%', at + 1);
    if (end == std::string::npos) {
      break;
    }
    const std::string name = path.substr(at + 1, end - at - 1);
    const auto value = name.empty() ? "%" : platform::environment(name.c_str());
    if (value) {
      path.replace(at, end + 1 - at, *value);
    }
    at = value ? at + value->size() : end + 1;
  }
  return path;
}

// As Python's expanduser and expandvars do it: a variable that is not set stays as it is.
std::string expanded(std::string path) {
  constexpr std::string_view kNameLetters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
  if (kIsWindows) {
    path = with_percents_expanded(std::move(path));
  }
  if (path == "~" || path.starts_with("~/") || (kIsWindows && path.starts_with("~\\"))) {
    path.replace(0, 1, platform::home_directory().value_or("~").string());
  }
  for (std::size_t at = path.find('$'); at != std::string::npos; at = path.find('$', at)) {
    const std::size_t braces = path[at + 1] == '{' ? 1 : 0;
    const std::size_t first = at + 1 + braces;
    const std::size_t end = std::min(path.find_first_not_of(kNameLetters, first), path.size());
    const auto value = platform::environment(path.substr(first, end - first).c_str());
    if (value && (braces == 0 || path[end] == '}')) {
      path.replace(at, end + braces - at, *value);
      at += value->size();
    } else {
      ++at;
    }
  }
  return path;
}

Path cache_home() {
  return path_variable("XDG_CACHE_HOME").value_or(users_home() / ".cache");
}

Path hub_home() {
  return path_variable("HF_HOME").value_or(cache_home() / "huggingface");
}

// As huggingface_hub reads a switch.
bool is_switched_on(const char* variable) {
  const std::string value = lower_case(platform::environment(variable).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

// Empty if the hub may be asked. The older variable counts only where the newer has no value.
std::string variable_that_rules_out_hub() {
  const char* const variable =
      platform::environment("HF_HUB_OFFLINE") ? "HF_HUB_OFFLINE" : "TRANSFORMERS_OFFLINE";
  return is_switched_on(variable) ? variable : "";
}

}  // namespace

std::optional<Path> path_variable(const char* name) {
  const auto path = platform::environment(name);
  return path ? std::optional<Path>(expanded(*path)) : std::nullopt;
}

Path users_home() {
  return platform::home_directory().value_or("/");
}

Path token_file() {
  return path_variable("HF_TOKEN_PATH").value_or(hub_home() / "token");
}

std::string users_token() {
  if (is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
    return "";
  }
  auto text = platform::environment("HF_TOKEN");
  text = text ? text : platform::environment("HUGGING_FACE_HUB_TOKEN");
  text = text ? text : platform::read_if_possible(token_file(), 64 * kKiB);
  const std::string token(trimmed(text.value_or("")));
  return fits_in_header(token) ? token : "";
}

Origin site() {
  return {.protocol = Origin::Protocol::file_url,
          .address = endpoint_from("HF_ENDPOINT", "huggingface.co"),
          .token = users_token,
          .ruled_out_by = variable_that_rules_out_hub()};
}

Origin origin_of_revision(Origin hub, const std::string& project, const std::string& revision) {
  hub.address += percent_encoded(project) + "/resolve/" + as_one_word(revision) + '/';
  return hub;
}

}  // namespace blobcheck::hubs::huggingface
