#include "stores/huggingface/hub.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/escape.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "platform/file.h"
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

std::optional<Repo> repo_in_directory(const std::string& directory_name) {
  for (const std::string_view type : kRepoTypes) {
    if (const std::string prefix = std::string(type) + "s--";
        directory_name.starts_with(prefix) && directory_name != prefix) {
      std::string name = directory_name.substr(prefix.size());
      if (const std::size_t dashes = name.find("--"); dashes != std::string::npos) {
        name.replace(dashes, 2, "/");
      }
      return Repo{StorePath(directory_name), std::string(type), name};
    }
  }
  return std::nullopt;
}

bool belongs_to_cache(const std::string& name) {
  return repo_in_directory(name) || name == "blobs" || name == ".locks" || name == "CACHEDIR.TAG" ||
         (name.starts_with("version") && name.ends_with(".txt"));
}

std::optional<Digest> digest_of_etag(std::string_view etag) {
  return Digest::from_hex(etag.size() == 40 ? Algorithm::git_sha1 : Algorithm::sha256, etag);
}

bool is_commit(std::string_view text) {
  return Digest::from_hex(Algorithm::git_sha1, text).has_value();
}

std::vector<std::string> download_command(const std::string& repo, const std::string& file,
                                          std::vector<std::string> options) {
  std::vector<std::string> command{"hf", "download", repo, file};
  // A name must never be taken for an option.
  const bool needs_guard = repo.starts_with('-') || file.starts_with('-');
  if (needs_guard) {
    options.emplace_back("--");
  }
  command.insert(needs_guard ? command.begin() + 2 : command.end(), options.begin(), options.end());
  return command;
}

Hub::Hub()
    : endpoint_(platform::environment("HF_ENDPOINT").value_or("https://huggingface.co")),
      ruled_out_by_(variable_that_rules_out_hub()) {
  if (endpoint_.find("://") == std::string::npos) {
    endpoint_.insert(0, "https://");
  }
  if (!endpoint_.ends_with('/')) {
    endpoint_ += '/';
  }
}

Recovery Hub::recovery(const Repo& repo, const std::string& commit, bool has_dash,
                       const Path& root) const {
  const bool is_model = repo.type == "model";
  const std::string route =
      fmt::format("{}{}/resolve/{}/", is_model ? "" : repo.type + "s/", repo.name, commit);
  std::vector<std::string> options{"--revision", commit, "--cache-dir", root.string()};
  if (!is_model) {
    options.insert(options.end(), {"--repo-type", repo.type});
  }
  const std::string stand_in =
      has_dash ? std::string("-\0", 2) : "";  // No other word can be either.
  const std::vector<std::string> command =
      download_command(repo.name, stand_in, std::move(options));
  return {.origin = Origin{.protocol = Origin::Protocol::file_url,
                           .address = endpoint_ + percent_encoded(route),
                           .token = users_token,
                           .ruled_out_by = ruled_out_by_},
          .refetch = {{Step::Purpose::refetch, command, "Download the same revision again:"}},
          .file_name_argument = std::ranges::find(command, stand_in) - command.begin()};
}

std::vector<Location> usual_locations() {
  std::vector<Location> locations;
  const auto add_named = [&](const char* variable, bool is_default) {
    if (auto path = path_variable(variable)) {
      locations.push_back(
          {.path = std::move(*path), .is_default = is_default, .variable = variable});
    }
  };
  // huggingface_hub uses only the first of these.
  for (const char* const variable : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}) {
    add_named(variable, locations.empty());
  }
  for (const auto& [variable, below] :
       {std::pair("HF_HOME", StorePath("hub")), {"XDG_CACHE_HOME", "huggingface/hub"}}) {
    if (const auto parent = path_variable(variable)) {
      locations.push_back({.path = below.under(*parent),
                           .is_default = locations.empty(),
                           .variable = variable,
                           .named_parent = *parent});
    }
  }
  locations.push_back(
      {.path = StorePath(kHomeLocation).under(users_home()), .is_default = locations.empty()});
  add_named("LLAMA_CACHE", true);
  add_named("TRANSFORMERS_CACHE", false);
  add_named("SENTENCE_TRANSFORMERS_HOME", false);
  return locations;
}

Path token_file() {
  return path_variable("HF_TOKEN_PATH").value_or(hub_home() / "token");
}

}  // namespace blobcheck::stores::huggingface
