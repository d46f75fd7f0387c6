#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "stores/files/directory_contents.h"
#include "stores/recognition.h"

// Any directory of files that are named by their SHA-256, at any depth.
namespace blobcheck::stores::generic {

constexpr std::string_view kKind = "generic";

// For <hex>, sha256-<hex> and sha256:<hex> in any directory, and for <xx>/<rest of hex>.
std::optional<Digest> digest_in_name(std::string_view directory_name, std::string_view name);

// What a reading leaves to others.
struct LeftOut {
  std::vector<Recognised> stores;  // Known ones, which it does not enter.
  // Given: models are expected here, so if there is nothing else, the symlinks at its top hold
  // them.
  bool expects_models = false;
  std::vector<StorePath> symlinks;  // To directories.
  std::vector<StorePath>
      symlinks_beside_models;                 // Those of them that sit beside a model or a store.
  std::vector<StorePath> unmounted_symlinks;  // Dangling ones that do.
  std::vector<StorePath> unreadable;          // Directories that are not hidden.

  [[nodiscard]] bool has_symlinks_beside_models() const {
    return !symlinks_beside_models.empty() || !unmounted_symlinks.empty();
  }
};

// Walks as `add_blobs` does, and only fills `left_out`.
void find_left_out(const Path& directory, LeftOut& left_out, const StopCondition& stop);

// On its way, it notes the plain files in `contents`.
void add_blobs(Builder& builder, LeftOut& left_out, files::DirectoryContents& contents);

}  // namespace blobcheck::stores::generic
