#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "domain/inventory.h"
#include "state/file_records.h"

namespace blobcheck::stores {

// Looks up what `seal` and `protect` recorded. They may have been run on any directory above a
// file, so each of those may have a record of it.
class RecordedFiles {
 public:
  RecordedFiles(Path root, std::vector<Path> elsewhere)
      : root_(std::move(root)), elsewhere_(std::move(elsewhere)) {}

  // `own_parent` is the blob's quarantine_parent.
  PlainFile plain_file(const StorePath& path, const Digest& digest, const Path& list,
                       const StorePath& own_parent = {});
  // What a file of metadata held when it last had this mtime.
  std::optional<Digest> metadata_digest(const StorePath& path, std::int64_t mtime_ns);
  // The record of the plain file that had this mtime, and this path or else this inode.
  std::optional<state::FileRecord> record_of(const StorePath& path, const FileIdentity& file);
  bool has_records_in(const StorePath& directory);

 private:
  struct Table {
    state::LoadedRecords loaded;
    std::shared_ptr<const PlainFile::InodesAndTimes> inodes;
  };
  // A table, and the path under which it would have the file.
  using Lookup = std::pair<const Table*, StorePath>;

  const Table& table_at(const Path& file);
  const Table& table_in(const Path& directory);
  std::vector<Lookup> lookups_for(const StorePath& path, const Path& list);

  Path root_;
  std::optional<Path> real_root_;
  std::vector<Path> elsewhere_;
  std::map<Path::string_type, Table> tables_;
  std::map<Path::string_type, std::int64_t> list_mtimes_;
};

}  // namespace blobcheck::stores
