#include "stores/huggingface/hub.h"

#include <algorithm>

namespace blobcheck::stores::huggingface {

using hubs::huggingface::path_variable;
using hubs::huggingface::users_home;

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

Recovery Hub::recovery(const Repo& repo, const std::string& commit, bool has_dash,
                       const Path& root) const {
  const bool is_model = repo.type == "model";
  const std::string project = is_model ? repo.name : repo.type + "s/" + repo.name;
  std::vector<std::string> options{"--revision", commit, "--cache-dir", root.string()};
  if (!is_model) {
    options.insert(options.end(), {"--repo-type", repo.type});
  }
  const std::string stand_in =
      has_dash ? std::string("-\0", 2) : "";  // No other word can be either.
  const std::vector<std::string> command =
      download_command(repo.name, stand_in, std::move(options));
  return {.origin = hubs::huggingface::origin_of_revision(site_, project, commit),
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

}  // namespace blobcheck::stores::huggingface
