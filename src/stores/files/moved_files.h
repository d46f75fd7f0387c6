#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "stores/builder.h"

namespace blobcheck::stores::files {

// Looks for a listed file that is absent. It reads no file's content.
class MovedFiles {
 public:
  using IsListed = std::function<bool(const StorePath&)>;

  MovedFiles(Builder& builder, IsListed is_listed)
      : builder_(builder), is_listed_(std::move(is_listed)) {}

  // Sets `moved_to` or `maybe_moved_to`.
  void look_for(const StorePath& path, PlainFile& file);

 private:
  void index_files();

  Builder& builder_;
  IsListed is_listed_;
  bool is_indexed_ = false;
  std::map<std::pair<std::uint64_t, std::int64_t>, StorePath> by_inode_;  // And by mtime.
  // These have only the unlisted files.
  std::multimap<std::uint64_t, StorePath> by_size_;
  std::multimap<std::string, StorePath> by_name_;
  std::vector<StorePath> models_;
};

}  // namespace blobcheck::stores::files
