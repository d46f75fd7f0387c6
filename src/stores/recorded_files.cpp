#include "stores/recorded_files.h"

#include <boost/range/iterator_range.hpp>
#include <set>

#include "base/units.h"
#include "platform/file_info.h"
#include "platform/paths.h"

namespace blobcheck::stores {
namespace {

using state::FileRecord;

auto records_at(const state::FileRecords& records, const StorePath& path) {
  return boost::make_iterator_range(records.files.equal_range(path));
}

}  // namespace

const RecordedFiles::Table& RecordedFiles::table_at(const Path& file) {
  const auto [known, is_new] = tables_.try_emplace(file.native());
  Table& table = known->second;
  if (is_new) {
    table.directory = file.parent_path();
    table.records = state::load_file_records(file);
    auto inodes = std::make_shared<PlainFile::InodesAndTimes>();
    for (const auto& entry : table.records.files) {
      if (const FileRecord& record = entry.second; record.is_plain()) {
        inodes->emplace(record.inode, record.mtime_ns);
        table.plain_by_mtime.emplace(record.mtime_ns, entry);
      }
    }
    table.inodes = std::move(inodes);
  }
  return table;
}

const RecordedFiles::Table& RecordedFiles::table_in(const Path& directory) {
  return table_at(directory / std::string(kOwnDirectory) / state::kFileRecordsName);
}

std::optional<Digest> RecordedFiles::plain_digest(const StorePath& own_parent,
                                                  const StorePath& path) {
  std::optional<Digest> latest;
  for (const auto& [unused, record] : records_at(table_in(own_parent.under(root_)).records, path)) {
    latest = record.is_plain() ? record.digest : latest;
  }
  return latest;
}

bool RecordedFiles::has_records_in(const StorePath& directory) {
  return !table_in(directory.under(root_)).records.files.empty();
}

std::vector<RecordedFiles::Lookup> RecordedFiles::lookups_from_outside() {
  std::vector<Lookup> lookups;
  for (const Path& file : elsewhere_) {
    lookups.push_back({&table_at(file)});
  }
  for (const Path& root : std::set{root_, platform::resolved_path(root_)}) {
    for (Path above = root; above.has_relative_path();) {
      above = above.parent_path();
      if (const auto way_down = StorePath::within(above, root)) {
        lookups.push_back({&table_in(above), *way_down, true});
      }
    }
  }
  return lookups;
}

const std::vector<RecordedFiles::Lookup>& RecordedFiles::lookups_in(const StorePath& directory) {
  if (const auto known = lookups_.find(directory); known != lookups_.end()) {
    return known->second;
  }
  std::vector<Lookup> lookups;
  if (directory.is_top()) {
    lookups = lookups_from_outside();
  } else {
    lookups = lookups_in(directory.parent());
    for (Lookup& lookup : lookups) {
      lookup.directory = lookup.directory / directory.name();
    }
  }
  lookups.push_back({&table_in(directory.under(root_))});
  std::erase_if(lookups, [](const Lookup& lookup) {
    return lookup.table->records.files.empty() && !lookup.table->records.has_lost_some;
  });
  return lookups_.emplace(directory, std::move(lookups)).first->second;
}

PlainFile RecordedFiles::plain_file(const StorePath& path, const Digest& digest, const Path& list,
                                    const StorePath& own_parent) {
  const auto [list_mtime, is_new] = list_mtimes_.try_emplace(list.native());
  if (is_new) {
    list_mtime->second =
        platform::info_if_known(list).value_or(platform::FileInfo()).identity.mtime_ns;
  }
  PlainFile file{.list = list, .list_mtime_ns = list_mtime->second};
  std::vector<Lookup> lookups = lookups_in(path.parent());
  if (!own_parent.is_top()) {
    lookups.push_back({&table_in(own_parent.under(root_)), path.parent()});
  }
  for (const auto& [table, directory, is_above_root] : lookups) {
    // A directory above the list may be another user's, whose records we may not read.
    file.may_have_lost_record |=
        table->records.has_lost_some &&
        (!is_above_root || table->directory.parent_path() == list.parent_path());
    for (const auto& [unused, record] : records_at(table->records, directory / path.name())) {
      if (record.is_plain() && record.digest == digest) {
        file.recorded.push_back({record.inode, record.size, record.mtime_ns});
        file.recorded_in.push_back(table->directory);
        file.neighbours = table->inodes;
        file.is_sealed |= record.role == FileRecord::Role::sealed_file;
        // The nearest comes last, and its size stays first.
        if (record.provenance) {
          file.provenance = record.provenance;
          std::swap(file.recorded.front(), file.recorded.back());
        }
      }
    }
  }
  file.is_sealed &= !file.provenance;
  return file;
}

std::optional<Digest> RecordedFiles::metadata_digest(const StorePath& path, std::int64_t mtime_ns) {
  // Only a checksum list has records further down, and those are in its own directory.
  constexpr std::size_t kDeepest = 2;
  std::vector<std::pair<const Table*, StorePath>> lookups{{&table_in(root_), path}};
  const auto names = path.names();
  Path directory = root_;
  for (std::size_t depth = 0; depth < kDeepest && depth + 1 < names.size(); ++depth) {
    directory /= std::string(names[depth]);
    lookups.emplace_back(&table_in(directory), path);
  }
  if (names.back() == kSealedListName) {
    lookups.emplace_back(&table_in(path.parent().under(root_)), StorePath(kSealedListName));
  }
  for (const Path& file : elsewhere_) {
    lookups.emplace_back(&table_at(file), path);
  }
  for (const auto& [table, key] : lookups) {
    for (const auto& [unused, record] : records_at(table->records, key)) {
      if (record.role == FileRecord::Role::metadata && record.mtime_ns == mtime_ns) {
        return record.digest;
      }
    }
  }
  return std::nullopt;
}

std::vector<FileRecord> RecordedFiles::earlier_records(const StorePath& path,
                                                       const FileIdentity& file) {
  // An archive gives many files one mtime, in whole seconds. A finer one is as good as an inode.
  const bool has_fine_mtime = file.mtime_ns % kNanosPerSecond != 0;
  std::vector<FileRecord> own;
  std::vector<FileRecord> of_absent_files;
  for (const Lookup& lookup : lookups_in(path.parent())) {
    const Table& table = *lookup.table;
    const StorePath key = lookup.directory / path.name();
    for (const auto& [mtime, entry] :
         boost::make_iterator_range(table.plain_by_mtime.equal_range(file.mtime_ns))) {
      const auto& [recorded_path, record] = entry;
      if (record.size != file.size || record.digest.algorithm != Algorithm::sha256) {
        continue;
      }
      if (record.inode == file.inode || recorded_path == key) {
        own.insert(record.inode == file.inode ? own.begin() : own.end(), record);
      } else if (has_fine_mtime &&
                 platform::is_absent(recorded_path.under(table.directory.parent_path()))) {
        of_absent_files.push_back(record);
      }
    }
  }
  return own.empty() ? of_absent_files : own;
}

std::optional<std::int64_t> published_size_of(const PlainFile& file) {
  if (!file.provenance || file.recorded.empty() || file.recorded.front().size == 0) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(file.recorded.front().size);
}

}  // namespace blobcheck::stores
