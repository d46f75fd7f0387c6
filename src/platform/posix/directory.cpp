#include "platform/directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <limits>

#include "platform/posix/accounts.h"
#include "platform/posix/calls.h"
#include "platform/posix/extensions.h"
#include "platform/posix/permission_bits.h"
#include "platform/posix/pool.h"
#include "platform/posix/sharing.h"

namespace blobcheck::platform {
namespace {

constexpr int kDirectoryFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
constexpr int kEntryFlags = O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

void unlink_in(const File& directory, const std::string& name, int flags) {
  checked(Operation::remove, directory.path() / name, [&] {
    const int status = unlinkat(descriptor_of(directory), name.c_str(), flags);
    return status != 0 && errno == ENOENT ? 0 : status;
  });
}

// Makes a system call that gives the entry `name` of `from` a name in `to`, and answers as it does.
template <typename Call>
int across_branches(const File& from, const std::string& name, const File& to, const Call& call) {
  const int status = uninterrupted(call);
  if (status == 0 || errno != EXDEV) {
    return status;
  }
  const BranchDirectory directory = extend_to_branch_of(from, name, to);
  if (directory == BranchDirectory::out_of_reach) {
    throw Error(
        fmt::format(
            "mergerfs does not move {} to {}, and its branches cannot be changed from here; run "
            "blobcheck where they can, or mount the pool with ignorepponrename=true",
            from.path() / name, to.path()),
        error_of(EXDEV));
  }
  errno = EXDEV;
  return directory == BranchDirectory::present ? uninterrupted(call) : -1;
}

}  // namespace

Directory Directory::open(const Path& path) {
  return Directory(adopt(
      checked(Operation::open, path, [&] { return ::open(path.c_str(), kDirectoryFlags); }), path));
}

std::optional<FileInfo> Directory::info(const std::string& name) const {
  return info_at(descriptor_of(file_), path(), name, AT_SYMLINK_NOFOLLOW);
}

std::optional<Path> Directory::link_target(const std::string& name) const {
  std::array<char, PATH_MAX> target;
  const ssize_t length = uninterrupted(
      [&] { return readlinkat(descriptor_of(file_), name.c_str(), target.data(), target.size()); });
  if (length < 0) {
    return std::nullopt;
  }
  return Path(target.data(), target.data() + length);
}

std::vector<Entry> Directory::list() const {
  std::vector<Entry> entries = read_entries(file_);
  for (Entry& entry : entries) {
    if (entry.type != FileType::special) {
      continue;
    }
    if (const auto found = info(entry.name)) {
      entry.type = found->type;
    } else {
      entry.name.clear();  // It has gone since.
    }
  }
  std::erase_if(entries, [](const Entry& entry) { return entry.name.empty(); });
  std::sort(entries.begin(), entries.end(),
            [](const Entry& a, const Entry& b) { return a.name < b.name; });
  return entries;
}

std::uint64_t Directory::free_bytes() const {
  // Where the file system does not say, let the write fail.
  return free_space_of(descriptor_of(file_)).value_or(std::numeric_limits<std::uint64_t>::max());
}

std::optional<Directory> Directory::child(const std::string& name) const {
  const int descriptor = uninterrupted(
      [&] { return openat(descriptor_of(file_), name.c_str(), kDirectoryFlags | O_NOFOLLOW); });
  if (descriptor >= 0) {
    Directory inner(adopt(descriptor, path_to(name)));
    inner.shares_files_ = shares_files_;
    return inner;
  }
  const int code = errno;
  if (code == ENOENT) {
    return std::nullopt;
  }
  const bool is_no_directory = code == ENOTDIR || code == ELOOP;
  throw ErrnoError(is_no_directory ? Operation::open_as_directory : Operation::open, path_to(name),
                   code);
}

Directory Directory::make_child(const std::string& name, Durability durability) const {
  auto made = child(name);
  bool is_new = false;
  if (!made) {
    checked(Operation::create, path_to(name), [&] {
      is_new = mkdirat(descriptor_of(file_), name.c_str(), 0777) == 0;
      return is_new || errno == EEXIST ? 0 : -1;
    });
    made = child(name);
  }
  if (!made) {
    throw ErrnoError(Operation::open, path_to(name), ENOENT);
  }
  if (is_new) {
    give_to_owner_if_unused(*made);
    share_if_harmless(*made);
  }
  if (durability == Durability::synced) {
    sync();
  }
  return std::move(*made);
}

// This directory's owner could have put another of root's directories under the name.
void Directory::give_to_owner_if_unused(const Directory& made) const {
  if (is_root() && owner_of(made.info()).user == kRootUser && owner_of(info()).user != kRootUser &&
      made.list().empty()) {
    give_to_owner(made.file_);
  }
}

// Anyone in the group could have put a private directory under the name.
void Directory::share_if_harmless(const Directory& made) const {
  if (!shares_files_ || !is_shared(info())) {
    return;
  }
  constexpr std::uint32_t kAnyoneReads = S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH;
  if ((mode_of(made.info()) & kAnyoneReads) == kAnyoneReads || made.list().empty()) {
    share_like(file_, made.file_);
  }
}

void Directory::give_to_owner(const File& created) const {
  if (gives_files_away_ && is_root()) {
    try_set_owner(created, owner_of(info()));
  }
}

std::optional<File> Directory::open_regular(const std::string& name) const {
  const auto found = info(name);
  if (!found || found->type != FileType::regular) {
    return std::nullopt;
  }
  const auto open = [&] {
    return openat(descriptor_of(file_), name.c_str(), O_RDONLY | kEntryFlags);
  };
  return adopt(checked(Operation::open, path_to(name), open), path_to(name));
}

std::optional<FileInfo> Directory::read_into(const std::string& name,
                                             std::span<std::byte> buffer) const {
  const int descriptor = openat(descriptor_of(file_), name.c_str(), O_RDONLY | kEntryFlags);
  return descriptor >= 0 ? adopt(descriptor, {}).read_into(buffer) : std::nullopt;
}

File Directory::create(const std::string& name, Privacy privacy) const {
  const mode_t mode = privacy == Privacy::owner_only ? 0600 : 0666;
  const auto open = [&] {
    return openat(descriptor_of(file_), name.c_str(), O_RDWR | O_CREAT | O_EXCL | kEntryFlags,
                  mode);
  };
  File file = adopt(checked(Operation::create, path_to(name), open), path_to(name));
  give_to_owner(file);
  if (shares_files_ && privacy == Privacy::usual) {
    share_like(file_, file);
  }
  return file;
}

std::optional<File> Directory::open_to_update(const std::string& name) const {
  const int descriptor = uninterrupted(
      [&] { return openat(descriptor_of(file_), name.c_str(), O_RDWR | kEntryFlags); });
  if (descriptor < 0) {
    // Any other error says nothing of the file, which the caller would take for useless.
    const int code = errno;
    if (code == ENOENT || code == ELOOP || code == EISDIR || code == ENXIO || code == EACCES) {
      return std::nullopt;
    }
    throw ErrnoError(Operation::open, path_to(name), code);
  }
  File file = adopt(descriptor, path_to(name));
  const FileInfo opened = file.info();
  if (opened.type != FileType::regular || opened.hard_links != 1) {
    return std::nullopt;
  }
  return file;
}

void Directory::touch(const std::string& name) const {
  checked(Operation::touch, path_to(name), [&] {
    return utimensat(descriptor_of(file_), name.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
  });
}

void Directory::make_symlink(const std::string& name, const Path& target) const {
  checked(Operation::make_symlink, path_to(name),
          [&] { return symlinkat(target.c_str(), descriptor_of(file_), name.c_str()); });
  if (gives_files_away_ && is_root()) {
    const Owner owner = owner_of(info());
    set_owner_of_link(descriptor_of(file_), name.c_str(), owner.user, owner.group);
  }
}

void Directory::move(const std::string& name, const Directory& to,
                     const std::string& new_name) const {
  if (across_branches(file_, name, to.file_, [&] {
        return rename_unless_taken(descriptor_of(file_), name.c_str(), descriptor_of(to.file_),
                                   new_name.c_str());
      }) == 0) {
    return;
  }
  if (const int code = errno; code != EINVAL && code != ENOSYS) {
    throw ErrnoError(Operation::move, path_to(name), code);
  }
  // NFS and some FUSE mounts lack the flag. There the lock and this check have to do.
  if (to.info(new_name)) {
    throw ErrnoError(Operation::move, path_to(name), EEXIST);
  }
  move_over(name, to, new_name);
}

void Directory::move_over(const std::string& name, const Directory& to,
                          const std::string& new_name) const {
  checked(Operation::move_to, to.path_to(new_name), [&] {
    return across_branches(file_, name, to.file_, [&] {
      return renameat(descriptor_of(file_), name.c_str(), descriptor_of(to.file_),
                      new_name.c_str());
    });
  });
}

bool Directory::link(const std::string& name, const Directory& to,
                     const std::string& new_name) const {
  if (across_branches(file_, name, to.file_, [&] {
        return linkat(descriptor_of(file_), name.c_str(), descriptor_of(to.file_), new_name.c_str(),
                      0);
      }) == 0) {
    return true;
  }
  const int code = errno;
  if (code == EPERM || is_unsupported(code) || code == ENOSYS || code == EMLINK) {
    return false;
  }
  throw ErrnoError(Operation::make_hard_link, path_to(name), code);
}

bool Directory::has_received(const std::string& name, const FileInfo& before) const {
  const auto now = info(name);
  if (!now || now->is_same_file(before)) {
    return now.has_value();
  }
  // A pool may number names and not files. A replacement would be of a later time.
  return is_in_pool(file_) && now->type == before.type && now->size() == before.size() &&
         now->identity.mtime_ns == before.identity.mtime_ns;
}

void Directory::remove(const std::string& name) const {
  unlink_in(file_, name, 0);
}

void Directory::remove_directory(const std::string& name) const {
  unlink_in(file_, name, AT_REMOVEDIR);
}

void Directory::discard(const std::string& name) const {
  unlinkat(descriptor_of(file_), name.c_str(), 0);
}

void Directory::remove_if_empty(const std::string& name) const {
  unlinkat(descriptor_of(file_), name.c_str(), AT_REMOVEDIR);
}

void Directory::sync() const {
  try {
    file_.sync();
  } catch (const ErrnoError& error) {
    if (error.code() != EINVAL) {  // Some network file systems cannot sync a directory.
      throw;
    }
  }
}

bool Directory::try_lock() const {
  if (uninterrupted([&] { return flock(descriptor_of(file_), LOCK_EX | LOCK_NB); }) == 0) {
    return true;
  }
  if (errno == EWOULDBLOCK) {
    return false;
  }
  if (errno == EISDIR) {
    return true;  // macOS locks no directory on an SMB share, where only a LockFile counts.
  }
  throw ErrnoError(Operation::lock, path(), errno);
}

}  // namespace blobcheck::platform
