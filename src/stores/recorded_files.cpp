#include "stores/recorded_files.h"

#include <boost/range/iterator_range.hpp>
#include <limits>

#include "platform/file_info.h"
#include "platform/paths.h"

namespace blobcheck::stores {
namespace {

using state::FileRecord;

auto records_at(const state::LoadedRecords& loaded, const StorePath& path) {
  return boost::make_iterator_range(loaded.records.files.equal_range(path));
}

}  // namespace

const RecordedFiles::Table& RecordedFiles::table_at(const Path& file) {
  const auto [table, is_new] = tables_.try_emplace(file.native());
  if (is_new) {
    table->second.loaded = state::load_file_records(file);
    auto inodes = std::make_shared<PlainFile::InodesAndTimes>();
    for (const auto& [path, record] : table->second.loaded.records.files) {
      if (record.is_plain()) {
        inodes->emplace(record.inode, record.mtime_ns);
      }
    }
    table->second.inodes = std::move(inodes);
  }
  return table->second;
}

const RecordedFiles::Table& RecordedFiles::table_in(const Path& directory) {
  return table_at(directory / std::string(kOwnFolder) / state::kFileRecordsName);
}

bool RecordedFiles::has_records_in(const StorePath& directory) {
  return !table_in(directory.under(root_)).loaded.records.files.empty();
}

std::vector<RecordedFiles::Lookup> RecordedFiles::lookups_for(const StorePath& path,
                                                              const Path& list) {
  std::vector<Lookup> lookups;
  for (StorePath directory = path; !directory.is_top();) {
    directory = directory.parent();
    lookups.emplace_back(&table_in(directory.under(root_)), path.within(directory).value());
  }
  for (const Path& file : elsewhere_) {
    lookups.emplace_back(&table_at(file), path);
  }
  if (!list.empty() && !StorePath::within(root_, list)) {
    if (!real_root_) {
      real_root_ = platform::resolved_path(root_);
    }
    if (const auto from_list = StorePath::within(list.parent_path(), path.under(*real_root_))) {
      lookups.emplace_back(&table_in(list.parent_path()), *from_list);
    }
  }
  return lookups;
}

PlainFile RecordedFiles::plain_file(const StorePath& path, const Digest& digest, const Path& list,
                                    const StorePath& own_parent) {
  const auto [list_mtime, is_new] = list_mtimes_.try_emplace(list.native());
  if (is_new) {
    list_mtime->second =
        platform::info_if_known(list).value_or(platform::FileInfo()).identity.mtime_ns;
  }
  PlainFile file{.list = list, .list_mtime_ns = list_mtime->second};
  std::vector<Lookup> lookups = lookups_for(path, list);
  if (!own_parent.is_top()) {
    lookups.emplace_back(&table_in(own_parent.under(root_)), path);
  }
  for (const auto& [table, key] : lookups) {
    // The list may have been rewritten after an edit that only the lost record would show.
    if (table->loaded.is_damaged) {
      file.list_mtime_ns = std::numeric_limits<std::int64_t>::min();
    }
    for (const auto& [unused, record] : records_at(table->loaded, key)) {
      if (record.is_plain() && record.digest == digest) {
        file.recorded.push_back({record.inode, record.size, record.mtime_ns});
        file.neighbours = table->inodes;
        file.is_sealed |= record.role == FileRecord::Role::sealed_file;
      }
    }
  }
  return file;
}

std::optional<Digest> RecordedFiles::metadata_digest(const StorePath& path, std::int64_t mtime_ns) {
  // No store has a .blobcheck/ for its metadata further down than this.
  constexpr std::size_t kDeepest = 2;
  std::vector<const Table*> tables{&table_in(root_)};
  const auto names = path.names();
  Path directory = root_;
  for (std::size_t depth = 0; depth < kDeepest && depth + 1 < names.size(); ++depth) {
    directory /= std::string(names[depth]);
    tables.push_back(&table_in(directory));
  }
  for (const Path& file : elsewhere_) {
    tables.push_back(&table_at(file));
  }
  for (const Table* const table : tables) {
    for (const auto& [unused, record] : records_at(table->loaded, path)) {
      if (record.role == FileRecord::Role::metadata && record.mtime_ns == mtime_ns) {
        return record.digest;
      }
    }
  }
  return std::nullopt;
}

std::optional<FileRecord> RecordedFiles::record_of(const StorePath& path,
                                                   const FileIdentity& file) {
  const auto has_same_time = [&](const FileRecord& record) {
    return record.is_plain() && record.mtime_ns == file.mtime_ns;
  };
  for (const auto& [table, key] : lookups_for(path, {})) {
    const bool is_known_file = table->inodes->contains({file.inode, file.mtime_ns});
    const auto& all = table->loaded.records.files;
    for (const auto& [unused, record] :
         is_known_file ? boost::make_iterator_range(all) : records_at(table->loaded, key)) {
      if (has_same_time(record) && record.size == file.size &&
          (!is_known_file || record.inode == file.inode)) {
        return record;
      }
    }
  }
  return std::nullopt;
}

}  // namespace blobcheck::stores
