#include "platform/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <limits>

#include "platform/error.h"
#include "platform/process.h"
#include "base/text.h"

namespace blobcheck::platform {
namespace {

constexpr int kFolderFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
constexpr int kEntryFlags = O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
constexpr std::string_view kDraftPrefix = ".draft-";

std::optional<FileType> type_of_entry(const dirent64& entry) {
  switch (entry.d_type) {
    case DT_REG:
      return FileType::regular;
    case DT_DIR:
      return FileType::folder;
    case DT_LNK:
      return FileType::link;
    default:
      return std::nullopt;
  }
}

}  // namespace

Folder Folder::open(const std::string& path) {
  return Folder({checked("open", path, [&] { return ::open(path.c_str(), kFolderFlags); }), path});
}

std::string Folder::path_to(std::string_view name) const {
  return join_path(path(), name);
}

std::optional<FileInfo> Folder::info(const std::string& name) const {
  return info_at(file_.descriptor(), name, AT_SYMLINK_NOFOLLOW, path_to(name));
}

std::vector<Entry> Folder::list() const {
  std::vector<Entry> entries;
  alignas(dirent64) std::array<char, 32768> buffer;
  checked("list", path(), [&] { return lseek(file_.descriptor(), 0, SEEK_SET); });
  const auto read_entries = [&] {
    const ssize_t bytes = getdents64(file_.descriptor(), buffer.data(), buffer.size());
    return bytes < 0 && errno == ENOENT ? 0 : bytes;  // Removed since it was opened.
  };
  while (const ssize_t filled = checked("list", path(), read_entries)) {
    for (ssize_t at = 0; at < filled;) {
      const auto& entry = *reinterpret_cast<const dirent64*>(buffer.data() + at);
      at += entry.d_reclen;
      std::string name = static_cast<const char*>(entry.d_name);
      if (name == "." || name == "..") {
        continue;
      }
      if (const auto type = type_of_entry(entry)) {
        entries.push_back({std::move(name), *type});
      } else if (const auto found = info(name)) {
        entries.push_back({std::move(name), found->type});
      }
    }
  }
  std::sort(entries.begin(), entries.end(),
            [](const Entry& a, const Entry& b) { return a.name < b.name; });
  return entries;
}

std::uint64_t Folder::free_bytes() const {
  struct statvfs space {};
  if (fstatvfs(file_.descriptor(), &space) != 0 || space.f_blocks == 0) {
    return std::numeric_limits<std::uint64_t>::max();  // It does not say, so let the write tell.
  }
  return std::uint64_t{space.f_bavail} * space.f_frsize;
}

std::optional<Folder> Folder::child(const std::string& name) const {
  const int descriptor = uninterrupted(
      [&] { return openat(file_.descriptor(), name.c_str(), kFolderFlags | O_NOFOLLOW); });
  if (descriptor >= 0) {
    return Folder({descriptor, path_to(name)});
  }
  const int code = errno;
  if (code == ENOENT) {
    return std::nullopt;
  }
  const bool is_no_folder = code == ENOTDIR || code == ELOOP;
  throw Error(is_no_folder ? "use a link or a file as the folder" : "open", path_to(name), code);
}

Folder Folder::make_child(const std::string& name, Durability durability) const {
  auto made = child(name);
  bool is_new = false;
  if (!made) {
    checked("create", path_to(name), [&] {
      is_new = mkdirat(file_.descriptor(), name.c_str(), 0777) == 0;
      return is_new || errno == EEXIST ? 0 : -1;
    });
    made = child(name);
  }
  if (!made) {
    throw Error("open", path_to(name), ENOENT);
  }
  if (is_new) {
    give_to_owner_if_unused(*made);
  }
  if (durability == Durability::synced) {
    sync();
  }
  return std::move(*made);
}

Folder Folder::make_own_child(const std::string& name) const {
  Folder made = make_child(name, Durability::cached);
  give_to_owner_if_unused(made);
  sync();
  return made;
}

// This folder's owner could have put another of root's folders under the name.
void Folder::give_to_owner_if_unused(const Folder& made) const {
  if (is_root() && made.info().owner.user == 0 && info().owner.user != 0 && made.list().empty()) {
    give_to_owner(made.file_);
  }
}

void Folder::give_to_owner(const File& created) const {
  if (gives_files_away_ && is_root()) {
    try {
      created.set_owner(info().owner);
    } catch (const Error& error) {
      // Some file systems have no owners, and a container may not map this one.
      if (error.code() != EPERM && error.code() != EINVAL) {
        throw;
      }
    }
  }
}

std::optional<File> Folder::open_regular(const std::string& name) const {
  const auto found = info(name);
  if (!found || found->type != FileType::regular) {
    return std::nullopt;
  }
  const auto open = [&] {
    return openat(file_.descriptor(), name.c_str(), O_RDONLY | kEntryFlags);
  };
  return File(checked("open", path_to(name), open), path_to(name));
}

std::optional<std::string> Folder::read(const std::string& name, std::uint64_t limit) const {
  const auto file = open_regular(name);
  return file ? file->read_all(limit) : std::nullopt;
}

std::optional<std::string> Folder::read_start(const std::string& name, std::size_t bytes) const {
  const auto file = open_regular(name);
  if (!file) {
    return std::nullopt;
  }
  std::string start(bytes, '\0');
  std::size_t filled = 0;
  while (const std::size_t count =
             file->read_some(std::as_writable_bytes(std::span(start)).subspan(filled), filled)) {
    filled += count;
  }
  start.resize(filled);
  return start;
}

File Folder::create(const std::string& name, std::uint32_t mode) const {
  const auto open = [&] {
    return openat(file_.descriptor(), name.c_str(), O_RDWR | O_CREAT | O_EXCL | kEntryFlags, mode);
  };
  File file(checked("create", path_to(name), open), path_to(name));
  give_to_owner(file);
  return file;
}

std::optional<File> Folder::open_to_update(const std::string& name) const {
  const int descriptor =
      uninterrupted([&] { return openat(file_.descriptor(), name.c_str(), O_RDWR | kEntryFlags); });
  if (descriptor < 0) {
    // Any other error says nothing of the file, which the caller would take for useless.
    const int code = errno;
    if (code == ENOENT || code == ELOOP || code == EISDIR || code == ENXIO || code == EACCES) {
      return std::nullopt;
    }
    throw Error("open", path_to(name), code);
  }
  File file(descriptor, path_to(name));
  const FileInfo opened = file.info();
  if (opened.type != FileType::regular || opened.hard_links != 1) {
    return std::nullopt;
  }
  return file;
}

void Folder::publish(const std::string& name, std::string_view bytes, Durability durability) const {
  const std::string draft = std::string(kDraftPrefix) + random_name();
  try {
    const File file = create(draft);
    file.write(std::as_bytes(std::span(bytes)), 0);
    if (durability == Durability::synced) {
      file.sync();
    }
    move_over(draft, *this, name);
  } catch (const Error& error) {
    unlinkat(file_.descriptor(), draft.c_str(), 0);
    throw Error("write", path_to(name), error.code());
  }
  if (durability == Durability::synced) {
    sync();
  }
}

bool Folder::is_draft_name(std::string_view name) {
  return name.starts_with(kDraftPrefix) && name.size() == kDraftPrefix.size() + 16 &&
         name.find_first_not_of("0123456789abcdef", kDraftPrefix.size()) == std::string_view::npos;
}

void Folder::touch(const std::string& name) const {
  checked("touch", path_to(name), [&] {
    return utimensat(file_.descriptor(), name.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
  });
}

void Folder::make_link(const std::string& name, const std::string& target) const {
  checked("make the link", path_to(name),
          [&] { return symlinkat(target.c_str(), file_.descriptor(), name.c_str()); });
}

void Folder::move(const std::string& name, const Folder& to, const std::string& new_name) const {
  if (uninterrupted([&] {
        return renameat2(file_.descriptor(), name.c_str(), to.file_.descriptor(), new_name.c_str(),
                         RENAME_NOREPLACE);
      }) == 0) {
    return;
  }
  if (errno != EINVAL && errno != ENOSYS) {
    throw Error("move", path_to(name), errno);
  }
  // NFS and some FUSE mounts lack the flag. There the lock and this look have to do.
  if (to.info(new_name)) {
    throw Error("move", path_to(name), EEXIST);
  }
  move_over(name, to, new_name);
}

void Folder::move_over(const std::string& name, const Folder& to,
                       const std::string& new_name) const {
  checked("move a file to", to.path_to(new_name), [&] {
    return renameat(file_.descriptor(), name.c_str(), to.file_.descriptor(), new_name.c_str());
  });
}

bool Folder::link(const std::string& name, const Folder& to, const std::string& new_name) const {
  if (uninterrupted([&] {
        return linkat(file_.descriptor(), name.c_str(), to.file_.descriptor(), new_name.c_str(), 0);
      }) == 0) {
    return true;
  }
  if (errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS || errno == EMLINK) {
    return false;
  }
  throw Error("link", path_to(name), errno);
}

void Folder::unlink(const std::string& name, int flags) const {
  checked("delete", path_to(name), [&] {
    const int status = unlinkat(file_.descriptor(), name.c_str(), flags);
    return status != 0 && errno == ENOENT ? 0 : status;
  });
}

void Folder::remove(const std::string& name) const {
  unlink(name, 0);
}

void Folder::remove_tree(const std::string& name) const {
  const auto found = info(name);
  if (!found) {
    return;
  }
  const bool is_tree = found->type == FileType::folder;
  if (const auto inner = is_tree ? child(name) : std::nullopt) {
    for (const Entry& entry : inner->list()) {
      inner->remove_tree(entry.name);
    }
  }
  unlink(name, is_tree ? AT_REMOVEDIR : 0);
}

void Folder::remove_if_empty(const std::string& name) const {
  unlinkat(file_.descriptor(), name.c_str(), AT_REMOVEDIR);
}

void Folder::sync() const {
  try {
    file_.sync();
  } catch (const Error& error) {
    if (error.code() != EINVAL) {  // Some network file systems cannot sync a folder.
      throw;
    }
  }
}

bool Folder::try_lock() const {
  if (uninterrupted([&] { return flock(file_.descriptor(), LOCK_EX | LOCK_NB); }) == 0) {
    return true;
  }
  if (errno == EWOULDBLOCK) {
    return false;
  }
  throw Error("lock", path(), errno);
}

}  // namespace blobcheck::platform
