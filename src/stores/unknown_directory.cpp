#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "platform/paths.h"
#include "stores/builder.h"
#include "stores/files/files.h"
#include "stores/files/listed_files.h"
#include "stores/kind.h"
#include "stores/locate.h"
#include "stores/search.h"
#include "stores/usual_locations.h"

namespace blobcheck::stores {
namespace {

bool is_default_location(const Path& path, const std::string& kind) {
  return std::ranges::count(default_locations(kind.empty() ? kDefaultKind : kind), path,
                            platform::absolute_path) > 0;
}

std::string where_else_to_look(const Path& path, const std::string& kind) {
  std::vector<std::string> absent;
  for (const Path& location : default_locations(kind.empty() ? kDefaultKind : kind)) {
    if (const Path other = platform::absolute_path(location); other != path) {
      if (may_exist(other)) {
        return "try " + other.string();
      }
      absent.push_back(other.string());
    }
  }
  if (absent.empty()) {
    return "give the path of the directory that holds the store";
  }
  return fmt::format("there is no store in {} either", join(absent, " or "));
}

std::string why_no_store(const Path& path, const std::string& kind) {
  if (const auto symlink = dangling_symlink_on(path)) {
    return fmt::format(
        "{} is a symlink to {}, which does not exist; mount its disk, or remove the symlink if it "
        "is no longer used",
        *symlink, platform::link_target(*symlink).value_or(""));
  }
  const auto info = platform::info_if_known(path);
  if (!info && !is_default_location(path, kind)) {
    return fmt::format("{}: no such file or directory", path);
  }
  if (!info) {
    return fmt::format("{} does not exist; {}", path, where_else_to_look(path, kind));
  }
  if (info->type != FileType::directory) {
    return fmt::format("{} is not a directory{}; give the path of a store or of a model file", path,
                       kind.empty() ? ", a model file or a file in a checksum list" : "");
  }
  return fmt::format("{} holds no {}{}store; {}", path, kind, kind.empty() ? "" : " ",
                     where_else_to_look(path, kind));
}

// Saying --kind generic must not get anything moved that a store's own rules keep in path, or
// know to be intact.
void keep_rules_of(const Recognised& store, Inventory& inventory, const StopCondition& stop) {
  const Inventory known = store.read(stop);
  const StorePath directory =
      StorePath::within(store.root, platform::resolved_path(inventory.root)).value_or(StorePath());
  if (!known.read_only_reason.empty()) {
    inventory.read_only_reason = known.read_only_reason;
  }
  if (directory.is_top()) {
    inventory.lock_directory = known.lock_directory;
  }
  std::unordered_map<StorePath, const Blob*> known_at;
  for (const Blob& blob : known.blobs) {
    known_at.emplace(blob.path, &blob);
  }
  std::erase_if(inventory.blobs,
                [&](const Blob& blob) { return store.is_lookalike(directory / blob.path.text()); });
  for (Blob& blob : inventory.blobs) {
    if (const auto same = known_at.find(directory / blob.path.text()); same != known_at.end()) {
      blob.digest = same->second->digest;
      blob.is_manifest = same->second->is_manifest;
      blob.name_is_certain = same->second->name_is_certain;
    }
  }
}

// Among other files they are not recognised as a store, but Ollama would take them for one.
void warn_of_ollama_blobs(Inventory& inventory) {
  std::set<StorePath> directories;
  for (const Blob& blob : inventory.blobs) {
    if (blob.path.name().starts_with("sha256-")) {
      directories.insert(blob.path.parent());
    }
  }
  for (const StorePath& directory : directories) {
    if (const Path path = inventory.path_to(directory);
        path.filename() == "blobs" && platform::is_absent(path.parent_path() / "manifests") &&
        platform::is_absent(path.parent_path() / "refs")) {
      inventory.warnings.push_back(ollama::warning_of_pruning(path));
    }
  }
}

// False if there are none. What the search for digest-named files said of them is taken back.
bool add_plain_files_of(Builder& builder, const files::DirectoryContents& contents,
                        bool has_digest_names) {
  Inventory& inventory = builder.inventory();
  std::vector<Finding> earlier = std::exchange(inventory.findings, {});
  const files::ListedFiles listed = files::add_plain_files(
      builder, contents, {.is_beside_store = has_digest_names || !contents.stores.empty()});
  const bool has_any = !listed.files.empty() || !listed.own_list.empty() ||
                       !inventory.undigested.empty() ||
                       std::ranges::any_of(inventory.findings, [](const Finding& finding) {
                         return finding.severity() != Severity::notice;
                       });
  std::erase_if(earlier, [&](const Finding& finding) {
    const StorePath path = StorePath::parse_or_top(finding.path);
    if (has_digest_names || !has_any) {
      return has_any && finding.kind == FindingKind::stray &&
             (contents.files.contains(path) || listed.files.contains(path));
    }
    return finding.kind == FindingKind::stray || files::is_hidden(path);
  });
  std::ranges::move(inventory.findings, std::back_inserter(earlier));
  inventory.findings = std::move(earlier);
  if (listed.files.empty() && inventory.undigested.empty()) {
    inventory.advice = {.bad_manifest = inventory.advice.bad_manifest};
  }
  return has_any;
}

}  // namespace

Inventory no_store_at(const Path& path, const std::string& kind, const StopCondition& stop) {
  Builder builder(path, stop);
  if (const auto fault = fault_at(path, stop)) {
    builder.note_unreadable(fault->first, fault->second, {});
  } else {
    builder.note(FindingKind::no_store, {}, why_no_store(path, kind));
  }
  return std::move(builder).finish(false);
}

Inventory read_unknown_directory(const Path& path, const std::string& kind,
                                 generic::LeftOut& left_out, const ReadContext& reading) {
  const StopCondition& stop = reading.stop;
  Builder builder(path, std::string(generic::kKind), reading);
  files::DirectoryContents contents;
  generic::add_blobs(builder, left_out, contents);
  const bool has_digest_names = !builder.inventory().blobs.empty();
  const bool has_plain_files =
      kind.empty() && add_plain_files_of(builder, contents, has_digest_names);
  Inventory inventory = std::move(builder).finish(false);
  if (has_plain_files && !has_digest_names) {
    inventory.kind = files::kKind;
    return inventory;
  }
  if (kind != generic::kKind) {
    inventory.is_guessed = true;
    inventory.read_only_reason =
        "blobcheck only guessed that the file names in this directory are digests; if they are, "
        "add --kind generic";
  } else if (const auto around = store_around(path, stop)) {
    keep_rules_of(*around, inventory, stop);
  }
  if (has_digest_names) {
    inventory.notes.emplace_back(
        "Checked as a plain directory of digest-named files. Nothing lists them, so a missing file "
        "would not be noticed.");
    inventory.knows_blobs_only_by_name = true;
    warn_of_ollama_blobs(inventory);
    return inventory;
  }
  const bool saw_everything =
      std::none_of(inventory.findings.begin(), inventory.findings.end(),
                   [](const Finding& finding) { return finding.kind == FindingKind::unreadable; });
  return saw_everything ? no_store_at(path, kind, stop) : inventory;
}

}  // namespace blobcheck::stores
