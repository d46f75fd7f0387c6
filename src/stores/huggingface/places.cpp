#include "stores/huggingface/places.h"

#include <algorithm>

#include "platform/process.h"
#include "base/text.h"

namespace blobcheck::stores::huggingface {
namespace {

// As Python's expanduser and expandvars do it: a variable that is not set stays as it is.
std::string expanded(std::string path) {
  constexpr std::string_view kNameLetters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
  if (path == "~" || path.starts_with("~/")) {
    path.replace(0, 1, platform::home_folder().value_or("~"));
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

std::optional<std::string> path_variable(const char* name) {
  const auto path = platform::environment(name);
  return path ? std::optional(expanded(*path)) : std::nullopt;
}

std::string cache_home() {
  return path_variable("XDG_CACHE_HOME")
      .value_or(join_path(platform::home_folder().value_or("/"), ".cache"));
}

std::string hub_home() {
  return path_variable("HF_HOME").value_or(join_path(cache_home(), "huggingface"));
}

}  // namespace

Places usual_places() {
  const auto add = [](std::vector<std::string>& places, const char* variable) {
    if (auto place = path_variable(variable)) {
      places.push_back(std::move(*place));
    }
  };
  std::vector<std::string> by_rank;
  add(by_rank, "HF_HUB_CACHE");
  add(by_rank, "HUGGINGFACE_HUB_CACHE");
  by_rank.insert(by_rank.end(),
                 {join_path(hub_home(), "hub"), join_path(cache_home(), "huggingface/hub"),
                  join_path(platform::home_folder().value_or("/"), kHomePlace)});
  Places places{{by_rank.front()}, by_rank};
  add(places.defaults, "LLAMA_CACHE");
  add(places.others, "TRANSFORMERS_CACHE");
  add(places.others, "SENTENCE_TRANSFORMERS_HOME");
  return places;
}

std::string token_file() {
  return path_variable("HF_TOKEN_PATH").value_or(join_path(hub_home(), "token"));
}

}  // namespace blobcheck::stores::huggingface
