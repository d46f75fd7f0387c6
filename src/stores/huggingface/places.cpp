#include "stores/huggingface/places.h"

#include <algorithm>

#include "base/system.h"
#include "platform/process.h"

namespace blobcheck::stores::huggingface {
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

std::optional<Path> path_variable(const char* name) {
  const auto path = platform::environment(name);
  return path ? std::optional<Path>(expanded(*path)) : std::nullopt;
}

Path users_home() {
  return platform::home_directory().value_or("/");
}

Path cache_home() {
  return path_variable("XDG_CACHE_HOME").value_or(users_home() / ".cache");
}

Path hub_home() {
  return path_variable("HF_HOME").value_or(cache_home() / "huggingface");
}

}  // namespace

std::vector<Place> usual_places() {
  std::vector<Place> places;
  const auto add_named = [&](const char* variable, bool is_default) {
    if (auto path = path_variable(variable)) {
      places.push_back({.path = std::move(*path), .is_default = is_default, .variable = variable});
    }
  };
  // huggingface_hub uses only the first of these.
  for (const char* const variable : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}) {
    add_named(variable, places.empty());
  }
  for (const auto& [variable, below] :
       {std::pair("HF_HOME", StorePath("hub")), {"XDG_CACHE_HOME", "huggingface/hub"}}) {
    if (const auto parent = path_variable(variable)) {
      places.push_back({.path = below.under(*parent),
                        .is_default = places.empty(),
                        .variable = variable,
                        .named_parent = *parent});
    }
  }
  places.push_back(
      {.path = StorePath(kHomePlace).under(users_home()), .is_default = places.empty()});
  add_named("LLAMA_CACHE", true);
  add_named("TRANSFORMERS_CACHE", false);
  add_named("SENTENCE_TRANSFORMERS_HOME", false);
  return places;
}

Path token_file() {
  return path_variable("HF_TOKEN_PATH").value_or(hub_home() / "token");
}

}  // namespace blobcheck::stores::huggingface
