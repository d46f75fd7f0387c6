#pragma once

#include <map>
#include <set>
#include <vector>

#include "stores/builder.h"
#include "stores/recognition.h"

namespace blobcheck::stores::files {

// The plain files below a folder: those that are not hidden, and are in no store.
struct FolderContents {
  // Without this, only model files, checksum lists, indexes and partial downloads are kept.
  bool keeps_every_file = false;
  std::map<StorePath, FileType> files;
  std::vector<StorePath> links_to_folders;  // Only among the names that are kept.
  std::vector<StorePath> dead_links;        // Those whose names could be a folder's.
  std::set<StorePath> stores;
  std::vector<StorePath> folders_with_pointers;
  bool is_cut_short = false;

  void add_listing(const Builder& builder, const StorePath& folder,
                   const std::vector<platform::Entry>& entries);
  // Before any of its folders is listed.
  void add_store(const Builder& builder, const Recognised& store);

  [[nodiscard]] bool lies_in_store(const StorePath& path) const;
  [[nodiscard]] bool may_be_lfs_pointer(const StorePath& path) const;
};

// One that a file system keeps for itself at the top of a drive.
bool is_file_systems_own(std::string_view folder_name);
bool is_hidden(const StorePath& path);

enum class Reach : std::uint8_t {
  this_folder,
  everywhere,
  // As far as a search for stores goes, and with no finding for a folder that is closed.
  within_limits,
};

// Nearest first. It enters no store and follows no link.
void walk_plain_folders(Builder& builder, Reach reach, FolderContents& contents);

}  // namespace blobcheck::stores::files
