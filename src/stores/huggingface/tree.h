#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "stores/builder.h"

namespace blobcheck::stores::huggingface {

struct TreeEntry {
  std::optional<Digest> digest;  // Of the content: for a large file, not of its LFS pointer.
  std::string blob_id;
  std::string xet_hash;
  std::optional<std::int64_t> size;

  // Whether a server may give this ETag for the file, though it need not be the digest.
  [[nodiscard]] bool goes_by(std::string_view etag) const {
    return etag == blob_id || etag == xet_hash;
  }
};

// Every file of one revision, downloaded or not, by its path.
using Tree = std::map<std::string, TreeEntry>;

// Nothing for a later format than this knows. Throws InvalidMetadata.
std::optional<Tree> parse_tree(std::string bytes);

// The trees/ of one repo or --local-dir. hf lets only the downloader read a tree, so one that this
// user cannot read is a finding only once it is needed.
class TreeDirectory {
 public:
  TreeDirectory(Builder& builder, StorePath directory, std::string model)
      : builder_(builder), directory_(std::move(directory)), model_(std::move(model)) {}

  const StorePath& path_of(const std::string& commit);
  // Null if there is none, it is unreadable, or it got a finding. Each is read once.
  const Tree* read(const std::string& commit);
  // Reads the trees of revisions that are not here, and gives no findings for them.
  void read_the_rest();
  // Gives the finding for this tree, if it was unreadable.
  void note_if_unreadable(const std::string& commit);

  // The rest are about the trees read so far.
  [[nodiscard]] bool is_unreadable(const std::string& commit) const {
    return unreadable_.contains(commit);
  }
  // This tree if it is unreadable, else any unreadable one, else null.
  [[nodiscard]] std::shared_ptr<const UnreadableFile> unreadable_file(
      const std::string& commit) const;
  // The digests of large files, by each ETag that they may go by.
  [[nodiscard]] const std::map<std::string, Digest>& large_files() const { return large_files_; }

 private:
  struct UnreadableTree {
    std::shared_ptr<const UnreadableFile> file;
    std::optional<platform::Error> unreported_error;
  };

  const Tree* read_with(Builder& builder, const std::string& commit);
  // Nothing if there is no such file, it is unreadable, or it got a finding.
  std::optional<Tree> load(Builder& builder, const std::string& commit);

  Builder& builder_;
  const StorePath directory_;
  const std::string model_;
  std::map<std::string, StorePath> paths_;  // So that all the files of a tree share one.
  std::map<std::string, std::optional<Tree>> trees_;
  std::map<std::string, UnreadableTree> unreadable_;
  std::map<std::string, Digest> large_files_;
};

// Whether the file at `path` may be a large one whose ETag, which looks like this digest, is its
// Xet hash or the hash of its LFS pointer.
bool may_be_another_hash(const Digest& etag, const Path& path);

}  // namespace blobcheck::stores::huggingface
