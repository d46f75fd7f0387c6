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
  // From the records of `own_parent`, which have it under its whole path in the store.
  std::optional<Digest> plain_digest(const StorePath& own_parent, const StorePath& path);
  // What a file of metadata held when it last had this mtime.
  std::optional<Digest> metadata_digest(const StorePath& path, std::int64_t mtime_ns);
  // For a file that no list names: the records that may be its own, from before it was moved or
  // its line was lost.
  std::vector<state::FileRecord> earlier_records(const StorePath& path, const FileIdentity& file);
  bool has_records_in(const StorePath& directory);

 private:
  struct Table {
    Path directory;  // Of the file, and not of the store.
    state::FileRecords records;
    std::shared_ptr<const PlainFile::InodesAndTimes> inodes;
    std::multimap<std::int64_t, std::pair<StorePath, state::FileRecord>> plain_by_mtime;
  };
  // A table, and the path under which it has a directory of this store.
  struct Lookup {
    const Table* table;
    StorePath directory;
    bool is_above_root = false;
  };

  const Table& table_at(const Path& file);
  const Table& table_in(const Path& directory);
  // Only those with something in them.
  const std::vector<Lookup>& lookups_in(const StorePath& directory);
  std::vector<Lookup> lookups_from_outside();

  Path root_;
  std::vector<Path> elsewhere_;
  std::map<Path::string_type, Table> tables_;
  std::map<StorePath, std::vector<Lookup>> lookups_;
  std::map<Path::string_type, std::int64_t> list_mtimes_;
};

// For a file as RecordedFiles gave it, if its record says where it is published, and in what size.
std::optional<std::int64_t> published_size_of(const PlainFile& file);

}  // namespace blobcheck::stores
