#include "state/shelf.h"

#include <utility>

#include "io/paths.h"
#include "io/process.h"
#include "model/text.h"
#include "model/units.h"

namespace blobcheck::state {
namespace {

constexpr std::uint64_t kLargestStateFile = 16 * kMiB;
constexpr std::int64_t kNanosPerDay = 86400 * kNanosPerSecond;
// Long enough for a store on a drive that is seldom plugged in.
constexpr std::int64_t kDaysKeptUnwanted = 90;

}  // namespace

std::string Shelf::path_to(std::string_view name) const {
  return join_path(join_path(state_folder_, join(inner_, "/")), name);
}

void Shelf::list_once() {
  if (std::exchange(listed_, true) || !io::info_of(state_folder_)) {
    return;
  }
  std::optional<io::Folder> folder = io::Folder::open(state_folder_);
  for (const std::string& name : inner_) {
    folder = folder ? folder->child(name) : std::nullopt;
  }
  folder_ = std::move(folder);
  if (folder_) {
    for (io::Entry& entry : folder_->list()) {
      if (entry.type != io::FileType::folder) {
        is_wanted_.emplace(std::move(entry.name), false);
      }
    }
  }
}

const io::Folder& Shelf::writable_folder() {
  list_once();
  if (!folder_) {
    io::make_folders(state_folder_);
    io::Folder folder = io::Folder::open(state_folder_);
    for (const std::string& name : inner_) {
      folder = folder.make_child(name, io::Durability::cached);
    }
    folder_ = std::move(folder);
  }
  return *folder_;
}

bool Shelf::is_empty() {
  const std::lock_guard lock(mutex_);
  list_once();
  return is_wanted_.empty();
}

bool Shelf::is_writable() const {
  return io::is_writable(path_to(""));
}

bool Shelf::has(const std::string& name) {
  const std::lock_guard lock(mutex_);
  list_once();
  const auto found = is_wanted_.find(name);
  if (found == is_wanted_.end()) {
    return false;
  }
  found->second = true;
  return true;
}

std::optional<std::string> Shelf::read(const std::string& name) {
  return has(name) ? folder_->read(name, kLargestStateFile) : std::nullopt;
}

void Shelf::write(const std::string& name, std::string_view bytes) {
  std::unique_lock lock(mutex_);
  const io::Folder& folder = writable_folder();
  is_wanted_[name] = true;
  lock.unlock();
  folder.publish(name, bytes, io::Durability::cached);
}

void Shelf::erase(const std::string& name) {
  const std::lock_guard lock(mutex_);
  list_once();
  is_wanted_.erase(name);
  if (folder_ && folder_->info(name)) {
    folder_->remove(name);
    folder_->sync();
  }
}

void Shelf::clear_out() {
  const std::lock_guard lock(mutex_);
  list_once();
  const std::int64_t now = io::nanoseconds_since_1970();
  for (const auto& [name, wanted] : is_wanted_) {
    const auto info = folder_->info(name);
    const std::int64_t last_wanted = info ? info->identity.mtime_ns : now;
    if (wanted && last_wanted < now - kNanosPerDay) {
      folder_->touch(name);
    } else if (last_wanted < now - kDaysKeptUnwanted * kNanosPerDay) {
      folder_->remove(name);
    }
  }
}

}  // namespace blobcheck::state
