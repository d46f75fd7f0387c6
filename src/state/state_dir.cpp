#include "state/state_dir.h"

#include <fmt/core.h>

#include <utility>

#include "platform/process.h"
#include "platform/route.h"
#include "base/text.h"
#include "base/units.h"

namespace blobcheck::state {
namespace {

constexpr std::uint64_t kLargestStateFile = 16 * kMiB;
constexpr std::int64_t kNanosPerDay = 86400 * kNanosPerSecond;
// Long enough for a store on a drive that is seldom plugged in.
constexpr std::int64_t kDaysKeptUnwanted = 90;

bool is_blank(std::string_view bytes) {
  return bytes.find_first_not_of('\0') == std::string_view::npos;
}

}  // namespace

std::string StateDir::path_to(std::string_view name) const {
  return join_path(join_path(state_folder_, join(inner_, "/")), name);
}

bool StateDir::is_foreign(const std::string& name) const {
  const auto info = folder_->info(name);
  if (!info) {
    return false;
  }
  if (marks_.signature.empty()) {
    return info->type == platform::FileType::folder;
  }
  if (info->type != platform::FileType::regular) {
    return true;
  }
  // A power cut may leave only the start of a file, or zeros of its length.
  const std::string start = folder_->read_start(name, marks_.signature.size()).value_or("");
  if (marks_.signature.starts_with(start)) {
    return false;
  }
  const auto whole = is_blank(start) ? folder_->read(name, kLargestStateFile) : std::nullopt;
  return !whole || !is_blank(*whole);
}

void StateDir::refuse_if_foreign(const std::string& name) const {
  if (is_foreign(name)) {
    throw platform::Error(fmt::format("cannot use {}: it is damaged or not blobcheck's, so it is left "
                                "alone; delete it if it is not yours",
                                path_to(name)),
                    EEXIST);
  }
}

void StateDir::list_once() {
  if (std::exchange(listed_, true) || !platform::info_of(state_folder_)) {
    return;
  }
  std::optional<platform::Folder> folder = platform::Route(state_folder_).open_folder(platform::Access::change);
  for (const std::string& name : inner_) {
    folder = folder ? folder->child(name) : std::nullopt;
  }
  folder_ = std::move(folder);
  if (folder_) {
    for (platform::Entry& entry : folder_->list()) {
      if (marks_.is_own_name(entry.name) || platform::Folder::is_draft_name(entry.name)) {
        is_wanted_.emplace(std::move(entry.name), false);
      }
    }
  }
}

const platform::Folder& StateDir::writable_folder() {
  list_once();
  if (!folder_) {
    platform::Folder folder = platform::Route(state_folder_, platform::Route::Missing::becomes_folder)
                            .open_folder(platform::Access::change);
    for (const std::string& name : inner_) {
      folder = folder.make_child(name, platform::Durability::cached);
    }
    folder_ = std::move(folder);
  }
  return *folder_;
}

bool StateDir::is_empty() {
  const std::lock_guard lock(mutex_);
  list_once();
  return is_wanted_.empty();
}

bool StateDir::is_writable() const {
  return platform::is_writable(path_to(""));
}

bool StateDir::has(const std::string& name) {
  const std::lock_guard lock(mutex_);
  list_once();
  const auto found = is_wanted_.find(name);
  if (found == is_wanted_.end()) {
    return false;
  }
  found->second = true;
  return true;
}

std::optional<std::string> StateDir::read(const std::string& name) {
  auto file = has(name) ? folder_->read(name, kLargestStateFile) : std::nullopt;
  if (file && !file->starts_with(marks_.signature)) {
    refuse_if_foreign(name);
  }
  return file;
}

void StateDir::write(const std::string& name, std::string_view bytes) {
  std::unique_lock lock(mutex_);
  const platform::Folder& folder = writable_folder();
  is_wanted_[name] = true;
  lock.unlock();
  refuse_if_foreign(name);
  folder.publish(name, bytes, platform::Durability::cached);
}

void StateDir::erase(const std::string& name) {
  const std::lock_guard lock(mutex_);
  list_once();
  is_wanted_.erase(name);
  if (folder_ && folder_->info(name) && !is_foreign(name)) {
    folder_->remove(name);
    folder_->sync();
  }
}

void StateDir::clear_out() {
  const std::lock_guard lock(mutex_);
  list_once();
  const std::int64_t now = platform::nanoseconds_since_1970();
  for (const auto& [name, wanted] : is_wanted_) {
    const auto info = folder_->info(name);
    const std::int64_t last_wanted = info ? info->identity.mtime_ns : now;
    const std::int64_t days = wanted ? 1 : kDaysKeptUnwanted;
    if (last_wanted >= now - days * kNanosPerDay || is_foreign(name)) {
      continue;
    }
    if (wanted) {
      folder_->touch(name);
    } else {
      folder_->remove(name);
    }
  }
}

}  // namespace blobcheck::state
