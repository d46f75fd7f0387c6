#include "repair/store_lock.h"

#include <algorithm>

#include "platform/route.h"
#include "repair/own_folders.h"
#include "repair/refusal.h"

namespace blobcheck::repair {
namespace {

constexpr const char* kLockFileName = "lock";
constexpr std::chrono::seconds kLongestLockWait{5};
constexpr std::chrono::milliseconds kBetweenLockTries{20};
constexpr int kMostVanishedFolders = 5;

}  // namespace

void StoreLock::take() {
  if (refusal_) {
    std::rethrow_exception(refusal_);
  }
  if (locked_root_) {
    return;
  }
  try {
    wait_for_both();
  } catch (const Failure&) {
    refusal_ = std::current_exception();
    release();
    throw;
  }
}

void StoreLock::wait_for_both() {
  using Clock = StopCondition::Clock;
  const Clock::time_point end_of_wait = Clock::now() + kLongestLockWait;
  const auto wait_until = [&](const auto& is_locked) {
    while (!is_locked()) {
      if (Clock::now() > end_of_wait || !stop_.sleep_until(Clock::now() + kBetweenLockTries)) {
        throw Refusal(about_repair::StoreIsLocked{store_.root});
      }
    }
  };
  locked_root_ = platform::Route(store_.root).open_folder(platform::Access::read);
  wait_until([&] { return locked_root_->try_lock(); });
  wait_until([&] { return try_lock_file(); });
}

bool StoreLock::try_lock_file() {
  refuse_if_given_up(stop_);
  for (int tries = 0; tries < kMostVanishedFolders; ++tries) {
    try {
      file_ = platform::LockFile::try_lock(make_lock_folder(), kLockFileName);
      return file_.has_value();
    } catch (const platform::Error& error) {
      // Another machine that lets go of the lock removes the folder too.
      if (error.kind() != ErrorKind::absent) {
        break;
      }
    }
  }
  return true;
}

// Nothing here is synced, since no lock outlasts a power cut.
platform::Folder StoreLock::make_lock_folder() {
  platform::Folder folder = open_inside(store_, StorePath(), platform::Access::change);
  for (const std::string_view step : store_.lock_folder.names()) {
    const std::string name(step);
    const bool is_ours = name == kOwnFolder;
    std::optional<platform::Folder> next = folder.child(name);
    // Ours may hold no more than what a killed run left, and that may go meanwhile.
    const bool is_temporary = !next || (is_ours && !next->list().empty());
    if (!next) {
      next = folder.make_child(name, platform::Durability::cached);
    } else if (is_ours && !is_temporary) {
      next = folder.make_own_child(name);  // Root gives it away only while it is empty.
    }
    const auto is_noted = [&](const TemporaryFolder& noted) {
      return noted.name == name && noted.parent.path() == folder.path();
    };
    if (is_temporary &&
        std::none_of(temporary_folders_.begin(), temporary_folders_.end(), is_noted)) {
      temporary_folders_.push_back({std::move(folder), name});
    }
    folder = std::move(*next);
  }
  return folder;
}

void StoreLock::release() {
  file_.reset();
  for (; !temporary_folders_.empty(); temporary_folders_.pop_back()) {
    temporary_folders_.back().parent.remove_if_empty(temporary_folders_.back().name);
  }
  locked_root_.reset();
}

}  // namespace blobcheck::repair
