#include "platform/posix/snapshot.h"

#include <fcntl.h>

#include <set>

#include "platform/posix/calls.h"
#include "platform/posix/directory_stream.h"
#include "platform/posix/permission_bits.h"

namespace blobcheck::platform {
namespace {

std::optional<Change::Kind> change_of_file(const FileIdentity& before, const FileIdentity& after) {
  if (before.size != after.size || before.mtime_ns != after.mtime_ns) {
    return Change::Kind::written;
  }
  return before == after ? std::nullopt : std::optional(Change::Kind::other);
}

std::optional<Change::Kind> change_of_itself(const std::optional<FileInfo>& before,
                                             const std::optional<FileInfo>& after) {
  if (!before || !after) {
    return before || after ? std::optional(Change::Kind::other) : std::nullopt;
  }
  if (!before->is_same_file(*after)) {
    // A mount changes nothing in the directory above it.
    return before->device == after->device ? Change::Kind::other : Change::Kind::lost;
  }
  if (after->type != FileType::directory) {
    return change_of_file(before->identity, after->identity);
  }
  // A directory's times move with its entries, which are compared themselves.
  const bool has_same_rights = mode_of(*before) == mode_of(*after) &&
                               owner_of(*before).user == owner_of(*after).user &&
                               owner_of(*before).group == owner_of(*after).group;
  return has_same_rights ? std::nullopt : std::optional(Change::Kind::other);
}

std::optional<Change::Kind> change_of_entry(const Snapshot::Item& before,
                                            const Snapshot::Item& after) {
  if (before.identity && after.identity) {
    return change_of_file(*before.identity, *after.identity);
  }
  // With more detail than before, there is no telling what happened in between.
  return after.identity ? std::optional(Change::Kind::other) : std::nullopt;
}

}  // namespace

Snapshot snapshot_of(const Path& path, ChangeFeed::Detail detail) {
  Snapshot snapshot{info_of(path)};
  if (!snapshot.itself) {
    throw ErrnoError(Operation::watch, path, ENOENT);
  }
  if (snapshot.itself->type != FileType::directory) {
    return snapshot;
  }
  const auto open_directory = [&] {
    return open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  };
  const File directory = adopt(checked(Operation::watch, path, open_directory), path);
  for (auto& [entry, inode] : read_numbered_entries(directory)) {
    Snapshot::Item item{entry.type, inode};
    if (detail == ChangeFeed::Detail::content && entry.type != FileType::directory) {
      try {
        if (const auto info =
                info_at(descriptor_of(directory), path, entry.name, AT_SYMLINK_NOFOLLOW)) {
          item.type = info->type;
          item.identity =
              info->type != FileType::directory ? std::optional(info->identity) : std::nullopt;
        }
      } catch (const Error&) {
        // One entry that cannot be looked at must not hide changes to the others.
      }
    }
    snapshot.entries.emplace(std::move(entry.name), item);
  }
  return snapshot;
}

std::vector<Change> changes_between(const Snapshot& before, const Snapshot& after, WatchId watch) {
  std::vector<Change> changes;
  if (const auto kind = change_of_itself(before.itself, after.itself)) {
    changes.push_back({*kind, watch});
  }
  std::set<std::uint64_t> lost_their_name;
  for (const auto& [name, item] : before.entries) {
    if (!after.entries.contains(name)) {
      lost_their_name.insert(item.inode);
      changes.push_back({Change::Kind::other, watch, name});
    }
  }
  for (const auto& [name, item] : after.entries) {
    const auto earlier = before.entries.find(name);
    if (earlier != before.entries.end() && earlier->second.inode == item.inode) {
      if (const auto kind = change_of_entry(earlier->second, item)) {
        changes.push_back({*kind, watch, name});
      }
    } else if (item.type == FileType::directory) {
      changes.push_back({Change::Kind::new_directory, watch, name});
    } else {
      const bool may_be_open =
          item.type == FileType::regular && item.identity && !lost_their_name.contains(item.inode);
      changes.push_back({may_be_open ? Change::Kind::written : Change::Kind::other, watch, name});
    }
  }
  return changes;
}

}  // namespace blobcheck::platform
