#include "platform/route.h"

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

File open_in(const File& folder, const std::string& name, int flags, const Path& shown) {
  const auto open = [&] { return openat(descriptor_of(folder), name.c_str(), flags | O_CLOEXEC); };
  return adopt(checked(Operation::open, shown, open), shown);
}

[[noreturn]] void refuse(const Route::Link& link, Operation forbidden, const Path& place) {
  throw LinkRefused(about_files::ForeignLink{link.real_path, user_name(owner_of(link.info).user),
                                             forbidden, place});
}

}  // namespace

Route::Route(Path path, Missing missing)
    : path_(std::move(path)), folder_(File::Handle::none, path_) {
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

void Route::plan(const Path& path, bool is_from_link) {
  if (const bool is_absolute = starts_at_root(path); is_absolute || !is_from_link) {
    const auto start = [&] { return open(is_absolute ? "/" : ".", walking_flags() | O_CLOEXEC); };
    folder_ = adopt(checked(Operation::open, path_, start), path_);
    folder_info_ = folder_.info();
    real_folder_ = is_absolute ? "/" : absolute_path(".");
  }
  const auto names = split(path.native(), '/');
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    steps_.push_back({std::string(*name), is_from_link});
  }
}

void Route::take(const Step& step, Missing missing) {
  for (const Link& link : links_) {
    if (link.is_foreign && !may(owner_of(link.info), Access::enter, folder_info_)) {
      refuse(link, Operation::enter, real_folder_);
    }
    if (link.is_foreign && shows_own_open_files(folder_info_)) {
      refuse(link, Operation::follow, real_folder_ / step.name);
    }
  }
  std::optional<Reached> entry = look_up(folder_, step.name, Links::stay);
  // A link that leads nowhere may be waiting for a drive.
  if (!entry && missing == Missing::becomes_folder && !step.is_from_link) {
    require(Access::change, folder_info_);
    Folder above(open_in(folder_, ".", walking_flags(), real_folder_));
    above.keep_unshared();
    (void)above.make_child(step.name, Durability::cached);
    entry = look_up(folder_, step.name, Links::stay);
  }
  if (!entry && !steps_.empty()) {
    throw ErrnoError(Operation::open, path_, ENOENT);
  }
  if (!entry) {
    last_name_ = step.name;
  } else if (entry->info.type == FileType::link) {
    follow(entry->file, entry->info, step.name);
  } else {
    arrive(std::move(entry->file), entry->info, step.name);
  }
}

void Route::follow(const File& link, const FileInfo& info, const std::string& name) {
  if (links_.size() >= kMostLinks) {
    throw ErrnoError(Operation::open, path_, ELOOP);
  }
  if (!is_root() && (mode_of(folder_info_) & S_ISVTX) != 0) {
    (void)look_up(folder_, name, Links::are_followed);  // The kernel may refuse a link in /tmp.
  }
  const LinkKind kind = kind_of_link(link, folder_info_);
  const bool is_descriptor = kind == LinkKind::open_file;
  for (const Link& earlier : links_) {
    if (is_descriptor && earlier.is_foreign && owner_of(earlier.info).user != owner_of(info).user) {
      refuse(earlier, Operation::follow, real_folder_ / name);
    }
  }
  links_.push_back(
      {as_stored(real_folder_) / name, info,
       is_root() && owner_of(info).user != kRootUser && kind != LinkKind::kernels_own});
  const Path target = target_of(link);
  if (auto entry = is_descriptor ? look_up(folder_, name, Links::are_followed) : std::nullopt) {
    const FileInfo reached = entry->info;
    if (const auto named = info_if_known(target); !named || !named->is_same_file(reached)) {
      arrive(std::move(entry->file), reached, name);
      ends_in_open_file_ = reached.type != FileType::folder;
      real_folder_ = ends_in_open_file_ ? real_folder_ : target;
      return;
    }
  }
  plan(target, true);
}

void Route::arrive(File entry, const FileInfo& info, const std::string& name) {
  if (info.type == FileType::folder) {
    folder_ = std::move(entry);
    folder_info_ = info;
    real_folder_ = name == ".." ? folder_above(real_folder_) : real_folder_ / name;
  } else if (steps_.empty()) {
    last_name_ = name;
    last_info_ = info;
  } else {
    throw ErrnoError(Operation::open, path_, ENOTDIR);
  }
}

Path Route::real_path() const {
  return as_stored(real_folder_) / last_name_;
}

File Route::open_to_read() const {
  if (last_info_) {
    require(Access::read, *last_info_);  // Opening a device may already do something.
  }
  File file = open_in(folder_, last_name_.empty() ? "." : last_name_,
                      ends_in_open_file_ ? kReadFlags : kReadFlags | O_NOFOLLOW, path_);
  const FileInfo opened = file.info();
  require(Access::read, opened);
  if (is_root() && may_be_planted(opened, folder_info_)) {
    throw LinkRefused(about_files::PlantedHardLink{real_path()});
  }
  return file;
}

Folder Route::open_folder(Access access) const {
  if (!last_name_.empty()) {
    throw ErrnoError(Operation::open, path_, last_info_ ? ENOTDIR : ENOENT);
  }
  require(access, folder_info_);
  return Folder(open_in(folder_, ".", O_RDONLY, path_));
}

Folder Route::open_parent() const {
  if (last_name_.empty()) {
    throw ErrnoError(Operation::open, path_, EISDIR);
  }
  return Folder(open_in(folder_, ".", O_RDONLY, real_folder_));
}

bool Route::allows(Access access, const FileInfo& file) const {
  return std::all_of(links_.begin(), links_.end(), [&](const Link& link) {
    return !link.is_foreign || may(owner_of(link.info), access, file);
  });
}

void Route::require(Access access, const FileInfo& file) const {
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
  return Route(path).open_to_read();
}

}  // namespace blobcheck::platform
