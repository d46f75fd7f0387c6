#pragma once

#include <map>
#include <set>
#include <vector>

#include "stores/builder.h"
#include "stores/recognition.h"

namespace blobcheck::stores::files {

// The plain files below a directory: those that are not hidden, and are in no store.
struct DirectoryContents {
  // Without this, only model files and their pieces, checksum lists, indexes and partial downloads
  // are kept.
  bool keeps_every_file = false;
  std::map<StorePath, FileType> files;
  std::vector<StorePath> symlinks_to_directories;  // Only among the names that are kept.
  std::vector<StorePath> dangling_symlinks;        // Those whose names could be a directory's.
  std::set<StorePath> stores;
  std::set<StorePath> companions;  // Configurations and tokenizers beside weights.
  std::set<StorePath> pipelines;
  std::set<StorePath> training_directories;  // By the other files in them.
  std::vector<StorePath> directories_with_pointers;
  // The directories that have a model file or a store in them, at any depth, outside hidden ones.
  std::set<StorePath> directories_with_models;

  void add_listing(const Builder& builder, const StorePath& directory,
                   const std::vector<platform::Entry>& entries);
  // Before any of its directories is listed.
  void add_store(const Builder& builder, const Recognised& store);

  void add_model_at(const StorePath& path);
  // Takes the dangling symlinks beside models out of `dangling_symlinks`. Each is a store that is
  // absent.
  std::vector<StorePath> take_unmounted_symlinks();

  [[nodiscard]] bool is_beside_models(const StorePath& path) const;
  [[nodiscard]] bool lies_in_store(const StorePath& path) const;
  [[nodiscard]] bool may_be_lfs_pointer(const StorePath& path) const;
};

// One that a file system keeps for itself at the top of a drive.
bool is_file_systems_own(std::string_view directory_name);
bool is_hidden(const StorePath& path);

enum class Reach : std::uint8_t {
  this_directory,
  everywhere,
  // As far as a search for skipped paths goes, and with no finding for an unreadable directory.
  within_limits,
};

// Nearest first. It enters no store and follows no symlink.
void walk_plain_directories(Builder& builder, Reach reach, DirectoryContents& contents);

}  // namespace blobcheck::stores::files
