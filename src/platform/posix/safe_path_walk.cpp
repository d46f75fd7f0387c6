#include "platform/safe_path_walk.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/text.h"
#include "platform/paths.h"
#include "platform/posix/accounts.h"
#include "platform/posix/calls.h"
#include "platform/posix/permission_bits.h"
#include "platform/posix/walking.h"

namespace blobcheck::platform {
namespace {

constexpr std::size_t kMostLinks = 40;  // As in Linux.
constexpr int kReadFlags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

File open_in(const File& directory, const std::string& name, int flags, const Path& shown) {
  const auto open = [&] {
    return openat(descriptor_of(directory), name.c_str(), flags | O_CLOEXEC);
  };
  return adopt(checked(Operation::open, shown, open), shown);
}

[[noreturn]] void refuse(const SafePathWalk::Link& link, Operation forbidden, const Path& place) {
  throw SymlinkRefused(link.real_path, user_name(owner_of(link.info).user), verb_for(forbidden),
                       place);
}

}  // namespace

SafePathWalk::SafePathWalk(Path path, Missing missing)
    : path_(std::move(path)), directory_(File::Handle::none, path_) {
  if (path_.empty()) {
    throw ErrnoError(Operation::open, path_, ENOENT);
  }
  plan(path_, false);
  while (!steps_.empty()) {
    const Step step = std::move(steps_.back());
    steps_.pop_back();
    if (!step.name.empty() && step.name != ".") {
      take(step, missing);
    }
  }
}

void SafePathWalk::plan(const Path& path, bool is_from_link) {
  if (const bool is_absolute = starts_at_root(path); is_absolute || !is_from_link) {
    const auto start = [&] { return open(is_absolute ? "/" : ".", walking_flags() | O_CLOEXEC); };
    directory_ = adopt(checked(Operation::open, path_, start), path_);
    directory_info_ = directory_.info();
    real_directory_ = is_absolute ? "/" : absolute_path(".");
  }
  const auto names = split(path.native(), '/');
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    steps_.push_back({std::string(*name), is_from_link});
  }
}

void SafePathWalk::take(const Step& step, Missing missing) {
  for (const Link& link : links_) {
    if (link.is_foreign && !may(owner_of(link.info), Access::enter, directory_info_)) {
      refuse(link, Operation::enter, real_directory_);
    }
    if (link.is_foreign && shows_own_open_files(directory_info_)) {
      refuse(link, Operation::follow, real_directory_ / step.name);
    }
  }
  std::optional<Reached> entry = look_up(directory_, step.name, Links::stay);
  // A symlink that leads nowhere may be waiting for a drive.
  if (!entry && missing == Missing::becomes_directory && !step.is_from_link) {
    require(Access::change, directory_info_);
    Directory above(open_in(directory_, ".", walking_flags(), real_directory_));
    above.keep_unshared();
    (void)above.make_child(step.name, Durability::cached);
    entry = look_up(directory_, step.name, Links::stay);
  }
  if (!entry && !steps_.empty()) {
    throw ErrnoError(Operation::open, path_, ENOENT);
  }
  if (!entry) {
    last_name_ = step.name;
  } else if (entry->info.type == FileType::symlink) {
    follow(entry->file, entry->info, step.name);
  } else {
    arrive(std::move(entry->file), entry->info, step.name);
  }
}

void SafePathWalk::follow(const File& link, const FileInfo& info, const std::string& name) {
  if (links_.size() >= kMostLinks) {
    throw ErrnoError(Operation::open, path_, ELOOP);
  }
  if (!is_root() && (mode_of(directory_info_) & S_ISVTX) != 0) {
    (void)look_up(directory_, name,
                  Links::are_followed);  // The kernel may refuse a symlink in /tmp.
  }
  const LinkKind kind = kind_of_link(link, directory_info_);
  const bool is_descriptor = kind == LinkKind::open_file;
  for (const Link& earlier : links_) {
    if (is_descriptor && earlier.is_foreign && owner_of(earlier.info).user != owner_of(info).user) {
      refuse(earlier, Operation::follow, real_directory_ / name);
    }
  }
  links_.push_back(
      {as_stored(real_directory_) / name, info,
       is_root() && owner_of(info).user != kRootUser && kind != LinkKind::kernels_own});
  const Path target = target_of(link);
  if (auto entry = is_descriptor ? look_up(directory_, name, Links::are_followed) : std::nullopt) {
    const FileInfo reached = entry->info;
    if (const auto named = info_if_known(target); !named || !named->is_same_file(reached)) {
      arrive(std::move(entry->file), reached, name);
      ends_in_open_file_ = reached.type != FileType::directory;
      real_directory_ = ends_in_open_file_ ? real_directory_ : target;
      return;
    }
  }
  plan(target, true);
}

void SafePathWalk::arrive(File entry, const FileInfo& info, const std::string& name) {
  if (info.type == FileType::directory) {
    directory_ = std::move(entry);
    directory_info_ = info;
    real_directory_ = name == ".." ? directory_above(real_directory_) : real_directory_ / name;
  } else if (steps_.empty()) {
    last_name_ = name;
    last_info_ = info;
  } else {
    throw ErrnoError(Operation::open, path_, ENOTDIR);
  }
}

Path SafePathWalk::real_path() const {
  return as_stored(real_directory_) / last_name_;
}

File SafePathWalk::open_to_read() const {
  if (last_info_) {
    require(Access::read, *last_info_);  // Opening a device may already do something.
  }
  File file = open_in(directory_, last_name_.empty() ? "." : last_name_,
                      ends_in_open_file_ ? kReadFlags : kReadFlags | O_NOFOLLOW, path_);
  const FileInfo opened = file.info();
  require(Access::read, opened);
  if (is_root() && may_be_planted(opened, directory_info_)) {
    throw SymlinkRefused(
        fmt::format("root does not read {}: it is a hard link, which a user without permission to "
                    "read it could have created. If you trust it, use a copy",
                    real_path()));
  }
  return file;
}

Directory SafePathWalk::open_directory(Access access) const {
  if (!last_name_.empty()) {
    throw ErrnoError(Operation::open, path_, last_info_ ? ENOTDIR : ENOENT);
  }
  require(access, directory_info_);
  return Directory(open_in(directory_, ".", O_RDONLY, path_));
}

Directory SafePathWalk::open_parent() const {
  if (last_name_.empty()) {
    throw ErrnoError(Operation::open, path_, EISDIR);
  }
  return Directory(open_in(directory_, ".", O_RDONLY, real_directory_));
}

bool SafePathWalk::allows(Access access, const FileInfo& file) const {
  return std::all_of(links_.begin(), links_.end(), [&](const Link& link) {
    return !link.is_foreign || may(owner_of(link.info), access, file);
  });
}

void SafePathWalk::require(Access access, const FileInfo& file) const {
  for (const Link& link : links_) {
    if (link.is_foreign && !may(owner_of(link.info), access, file)) {
      refuse(link, access == Access::read ? Operation::read : Operation::write, real_path());
    }
  }
}

File open_guarded(const Path& path) {
  if (!is_root()) {
    return File::open_to_read(path);
  }
  if (auto file = open_without_links(path, kReadFlags)) {
    if (const FileInfo info = file->info();
        info.hard_links == 1 || (mode_of(info) & S_IROTH) != 0) {
      return std::move(*file);
    }
  }
  return SafePathWalk(path).open_to_read();
}

}  // namespace blobcheck::platform
