#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "stores/huggingface/hub.h"
#include "stores/huggingface/readers.h"
#include "stores/kind.h"

namespace blobcheck::stores::huggingface {
namespace {

// "org/name@commit", if the path leads to or into a snapshot.
std::optional<std::string> snapshot_in(std::string_view path) {
  const auto names = split(path, '/');
  for (std::size_t i = 0; i + 2 < names.size(); ++i) {
    if (names[i + 1] != "snapshots" || names[i + 2].empty() || !is_plain_name(names[i])) {
      continue;
    }
    if (const auto repo = repo_in_directory(std::string(names[i]))) {
      return fmt::format("{}@{}", repo->name, names[i + 2]);
    }
  }
  return std::nullopt;
}

// `hf cache` puts the repo's type in front.
std::string key_of_repo(std::string_view typed) {
  std::string name = snapshot_in(typed).value_or(std::string(typed));
  name.resize(std::min(name.find('@'), name.size()));
  if (split(name, '/').size() == 3) {
    name.erase(0, name.find('/') + 1);
  }
  return lower_case(name);
}

// "name@" asks for a revision that nothing has, since a script's variable was empty.
std::string revision_in(std::string_view typed) {
  const std::string name = snapshot_in(typed).value_or(std::string(typed));
  const std::size_t at = name.find('@');
  return at == std::string::npos ? "" : name.substr(std::min(at + 1, name.size() - 1));
}

StoreAdvice advice_for(bool is_cache) {
  StoreAdvice advice{
      .after_repair = "After a repair, restart any program that has the model loaded.",
      .bad_manifest =
          "A download's record has no digest, so blobcheck cannot repair it. Move the corrupt "
          "record out of the directory, and `hf download` with this --local-dir writes it again.",
      .damaged_plain_file =
          "A file with no digest cannot be repaired. `hf download` fetches only files that are "
          "absent, so move the damaged one out of this directory first."};
  if (is_cache) {
    advice.bad_manifest =
        "The cache's own records have no digest, so blobcheck cannot repair them. `hf download` of "
        "that repo writes them again. If it does not, move the corrupt file out of the cache "
        "first.";
  }
  return advice;
}

// Repos are independent, unless they share blobs/ or a download's records may name their files.
std::optional<StorePath> repo_at(const Path& root, const StorePath& path) {
  const auto repo =
      path.is_top() ? std::nullopt : repo_in_directory(std::string(path.names().front()));
  if (!repo || is_local_dir(root) || !platform::is_absent(root / "blobs")) {
    return std::nullopt;
  }
  return repo->directory;
}

Inventory read_hub_store(const Path& root, const ReadContext& reading) {
  Builder builder(root, "huggingface", reading);

  // A dot-directory at the top would make `hf cache ls` warn, so the readers choose other
  // directories.
  builder.inventory().quarantine_parents.clear();
  builder.inventory().lock_directory = ".locks";
  // One directory may have been given as both --cache-dir and --local-dir.
  const bool has_downloads = is_local_dir(root);
  const bool is_cache = !has_downloads || is_hub_cache(root, reading.stop);
  builder.inventory().advice = advice_for(is_cache);
  if (has_downloads) {
    read_local_dir(builder);
  }
  if (is_cache) {
    read_cache(builder);
  }
  return std::move(builder).finish(true);
}

}  // namespace

bool is_hub_cache(const Path& directory, const StopCondition& stop) {
  if (directory.filename() == ".locks") {  // It too has a directory for each repo.
    return false;
  }
  Builder scratch(directory, stop);
  const std::vector<platform::Entry> entries = scratch.list({});
  const auto has = [&](const StorePath& path) {
    return platform::info_if_known(scratch.path_to(path)).has_value();
  };
  const bool has_a_repo =
      std::any_of(entries.begin(), entries.end(), [&](const platform::Entry& entry) {
        return repo_in_directory(entry.name) && scratch.is_directory({}, entry);
      });
  return has_a_repo || (has("CACHEDIR.TAG") && has(".locks"));
}

StoreKind kind() {
  StoreKind kind{
      .name = "huggingface",
      .signs = {".cache", ".locks"},
      .is_root =
          [](const Path& root, const StopCondition& stop) {
            return is_local_dir(root) || is_hub_cache(root, stop);
          },
      .read = read_hub_store,
      .rules = {.model_key = key_of_repo,
                .revision_in = revision_in,
                .digest_of_etag = digest_of_etag},
      .own_directories = {"blobs", ".cache/huggingface/download", ".cache/huggingface/trees"},
      .lookalikes = {".locks"},
      .usual_names = {"hub"},
      .home_location = StorePath(kHomeLocation),
      .locations = usual_locations,
      .model_at = [](const StorePath& path) { return snapshot_in(path.text()); },
      .part_at = repo_at};
  for (const std::string_view type : kRepoTypes) {
    const std::string repo = std::string(type) + "s--*";
    kind.signs.push_back(repo);
    for (const char* const directory : {"blobs", "snapshots", "refs", "trees", ".no_exist"}) {
      kind.own_directories.push_back(StorePath(repo) / directory);
    }
  }
  return kind;
}

}  // namespace blobcheck::stores::huggingface
