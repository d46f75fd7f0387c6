#pragma once

#include <map>
#include <vector>

#include "stores/files/checksum_list.h"
#include "stores/files/directory_contents.h"

// Which file each line of a directory's checksum lists means.
namespace blobcheck::stores::files {

struct ListedFile {
  Digest digest;
  std::optional<StorePath> list;  // Nothing for one in a directory above the store.
  bool is_absent = false;
  Path list_above;
};

struct ListedFiles {
  std::map<StorePath, ListedFile> files;
  // The SHA256SUMS at the top, which is the one that `seal` writes.
  std::string own_list;
  std::vector<std::pair<StorePath, ListLine>> own_lines;
  // Where the only fault of that list is that a nearer one has another digest: for these files.
  std::vector<StorePath> overruled;
  Message fault_above;  // Of a list in a directory above, if one cannot be used.
};

// The nearest list counts. Where the directory is named for a store, a list further down that names
// no model file is passed over.
ListedFiles read_checksum_lists(Builder& builder, const DirectoryContents& contents,
                                bool is_beside_store);

}  // namespace blobcheck::stores::files
