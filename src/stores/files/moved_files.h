#pragma once

#include <map>
#include <string>
#include <vector>

#include "stores/builder.h"
#include "stores/files/listed_files.h"

namespace blobcheck::stores::files {

// Looks for a listed file that is absent. It reads no file's content.
class MovedFiles {
 public:
  MovedFiles(Builder& builder, const ListedFiles& listed) : builder_(builder), listed_(listed) {}

  // Sets `moved_to` or `maybe_moved_to`.
  void look_for(const StorePath& path, PlainFile& file);

 private:
  void index_files();

  Builder& builder_;
  const ListedFiles& listed_;
  bool is_indexed_ = false;
  std::map<std::pair<std::uint64_t, std::int64_t>, StorePath> by_inode_;  // And by mtime.
  // These have only the unlisted files.
  std::multimap<std::uint64_t, StorePath> by_size_;
  std::multimap<std::string, StorePath> by_name_;
  std::vector<StorePath> models_;
};

}  // namespace blobcheck::stores::files
