#include "platform/safe_path_walk.h"

#include <algorithm>

#include "base/text.h"
#include "platform/ownership.h"
#include "platform/paths.h"
#include "platform/windows/file_facts.h"
#include "platform/windows/links.h"
#include "platform/windows/security.h"
#include "platform/windows/spelling.h"
#include "platform/windows/volume.h"

namespace blobcheck::platform {
namespace {

constexpr std::size_t kMostLinks = 63;  // As in Windows.

// Such as `\\.\pipe\name`, which has no directories to walk.
bool is_device_path(const Path& path) {
  return absolute_path(path).native().starts_with(LR"(\\.\)");
}

// Errors name the whole route.
File or_throw_for(const Path& route, Opened opened) {
  check(Operation::open, route, opened.code);
  return std::move(opened.file);
}

}  // namespace

SafePathWalk::SafePathWalk(Path path, Missing missing)
    : path_(std::move(path)), directory_(File::Handle::none, path_) {
  if (path_.empty() || is_device_path(path_)) {
    check(Operation::open, path_, path_.empty() ? ERROR_PATH_NOT_FOUND : ERROR_INVALID_NAME);
  }
  plan(absolute_path(path_), false);
  while (!steps_.empty()) {
    const Step step = std::move(steps_.back());
    steps_.pop_back();
    take(step, missing);
  }
  real_directory_ = true_path_of(directory_).value_or(real_directory_);
}

void SafePathWalk::plan(const Path& path, bool is_from_link) {
  real_directory_ = root_of(path);
  directory_ = or_throw_for(
      path_, open_to_look([&](const How& how) { return open_path(real_directory_, how); }));
  directory_info_ = directory_.info();
  const std::string below =
      narrow(path.native().substr(std::min(path.size(), real_directory_.size())));
  const auto names = split(below, '\\');
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    if (!name->empty()) {
      steps_.push_back({std::string(*name), is_from_link});
    }
  }
}

void SafePathWalk::take(const Step& step, Missing missing) {
  const auto look_up = [&] {
    return open_to_look([&](const How& how) { return open_entry(directory_, step.name, how); });
  };
  Opened entry = look_up();
  // A symlink that leads nowhere may be waiting for a drive.
  if (means_absent(entry.code) && missing == Missing::becomes_directory && !step.is_from_link) {
    require(Access::change, directory_info_);
    const Directory above(or_throw_for(path_, reopen(directory_, {})));
    (void)above.make_child(step.name, Durability::cached);
    entry = look_up();
  }
  // Windows lets a user pass through directories that they may not even look at.
  std::string names = step.name;
  while (entry.code == ERROR_ACCESS_DENIED && !steps_.empty() && !is_administrator()) {
    names += '\\' + steps_.back().name;
    steps_.pop_back();
    entry = open_to_look([&](const How& how) { return open_below(directory_, widen(names), how); },
                         FILE_DIRECTORY_FILE);
  }
  if (means_absent(entry.code) && steps_.empty() && names == step.name) {
    last_name_ = names;
    return;
  }
  File found = or_throw_for(path_, std::move(entry));
  if (const FileInfo info = found.info(); info.type == FileType::symlink) {
    follow(found, info, names);
  } else {
    arrive(std::move(found), info, names);
  }
}

void SafePathWalk::follow(const File& link, const FileInfo& info, const std::string& name) {
  check(Operation::open, path_,
        links_.size() < kMostLinks ? ERROR_SUCCESS : ERROR_CANT_RESOLVE_FILENAME);
  real_directory_ = true_path_of(directory_).value_or(real_directory_);
  links_.push_back({real_directory_ / name, info, is_administrator() && is_another_users(info)});
  // The target of a junction on a share is a path on the server.
  const bool is_servers =
      reparse_tag_of(link) == IO_REPARSE_TAG_MOUNT_POINT && volume_of(link).is_remote;
  if (const auto target = is_servers ? std::nullopt : target_of(link)) {
    plan(place_of_target(*target, real_directory_), true);
    return;
  }
  File reached = or_throw_for(
      path_, open_to_look([&](const How& how) { return open_below(directory_, widen(name), how); },
                          FILE_DIRECTORY_FILE));
  const FileInfo reached_info = reached.info();
  arrive(std::move(reached), reached_info, name);
}

void SafePathWalk::arrive(File entry, const FileInfo& info, const std::string& name) {
  if (info.type == FileType::directory) {
    directory_ = std::move(entry);
    directory_info_ = info;
    real_directory_ /= name;
  } else if (steps_.empty()) {
    last_name_ = name;
    last_info_ = info;
  } else {
    throw Error(Operation::open, path_, error_of(ERROR_DIRECTORY));
  }
}

Path SafePathWalk::real_path() const {
  return real_directory_ / last_name_;
}

File SafePathWalk::open_to_read() const {
  constexpr How kToRead{FILE_GENERIC_READ};
  File file = or_throw_for(path_, last_name_.empty() ? reopen(directory_, kToRead)
                                                     : open_entry(directory_, last_name_, kToRead));
  const FileInfo opened = file.info();
  if (opened.type == FileType::symlink) {  // It was swapped in since the walk.
    throw Error(Operation::open, path_, error_of(ERROR_CANT_RESOLVE_FILENAME));
  }
  require(Access::read, opened);
  return std::move(file).shown_as(path_);
}

Directory SafePathWalk::open_directory(Access access) const {
  if (!last_name_.empty()) {
    throw Error(Operation::open, path_,
                error_of(last_info_ ? ERROR_DIRECTORY : ERROR_PATH_NOT_FOUND));
  }
  require(access, directory_info_);
  return Directory(or_throw_for(path_, reopen(directory_, {FILE_GENERIC_READ})).shown_as(path_));
}

Directory SafePathWalk::open_parent() const {
  if (last_name_.empty()) {
    throw Error(Operation::open, path_, error_of(ERROR_DIRECTORY_NOT_SUPPORTED));
  }
  return Directory(or_throw_for(real_directory_, reopen(directory_, {FILE_GENERIC_READ}))
                       .shown_as(real_directory_));
}

bool SafePathWalk::allows(Access access, const FileInfo& file) const {
  return std::ranges::all_of(links_, [&](const Link& link) {
    return !link.is_foreign || may_owner_of(link.info, access, file);
  });
}

void SafePathWalk::require(Access access, const FileInfo& file) const {
  for (const Link& link : links_) {
    if (link.is_foreign && !may_owner_of(link.info, access, file)) {
      throw SymlinkRefused(link.real_path, name_of_account(owner_of(link.info)),
                           access == Access::read ? "read" : "write", real_path());
    }
  }
}

// Windows lets only those who may change a file give it a hard link, so none can be planted.
File open_guarded(const Path& path) {
  File file = File::open_to_read(path);
  if (!is_administrator() || is_device_path(path)) {
    return file;
  }
  const auto reached = final_path_of(file);
  if (reached && folded(reached->native()) == folded(absolute_path(path).native())) {
    return file;
  }
  return SafePathWalk(path).open_to_read();
}

}  // namespace blobcheck::platform
