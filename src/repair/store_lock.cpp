#include "repair/store_lock.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "platform/directory.h"
#include "platform/lock_file.h"
#include "platform/safe_path_walk.h"
#include "repair/own_directories.h"
#include "repair/refusal.h"

namespace blobcheck::repair {
namespace {

constexpr const char* kLockFileName = "lock";
constexpr std::chrono::seconds kLongestLockWait{5};
constexpr std::chrono::milliseconds kBetweenLockTries{20};
constexpr int kMostVanishedDirectories = 5;

}  // namespace

class HeldLocks {
 public:
  HeldLocks() = default;
  HeldLocks(const HeldLocks&) = delete;
  HeldLocks& operator=(const HeldLocks&) = delete;
  ~HeldLocks();

  void wait_for_both(const Inventory& store, const StopCondition& stop);

 private:
  // A directory on the way to the lock file, which goes with the lock if it is empty by then.
  struct TemporaryDirectory {
    platform::Directory parent;
    std::string name;
  };

  // False if another has it.
  bool try_lock_file(const Inventory& store, const StopCondition& stop);
  platform::Directory make_lock_directory(const Inventory& store);

  std::optional<platform::Directory> locked_root_;
  std::vector<TemporaryDirectory> temporary_directories_;  // Outermost first.
  std::optional<platform::LockFile> file_;
};

void StoreLock::take() {
  if (refusal_) {
    std::rethrow_exception(refusal_);
  }
  const std::lock_guard lock(share_->mutex);
  held_ = share_->held.lock();
  if (held_) {
    return;
  }
  try {
    const auto locks = std::make_shared<HeldLocks>();
    locks->wait_for_both(store_, stop_);
    share_->held = held_ = locks;
  } catch (const Failure&) {
    refusal_ = std::current_exception();
    throw;
  }
}

void HeldLocks::wait_for_both(const Inventory& store, const StopCondition& stop) {
  using Clock = StopCondition::Clock;
  const Clock::time_point end_of_wait = Clock::now() + kLongestLockWait;
  const auto wait_until = [&](const auto& is_locked) {
    while (!is_locked()) {
      if (Clock::now() > end_of_wait || !stop.sleep_until(Clock::now() + kBetweenLockTries)) {
        throw locked_by_another(store.root);
      }
    }
  };
  locked_root_ = platform::SafePathWalk(store.root).open_directory(platform::Access::read);
  wait_until([&] { return locked_root_->try_lock(); });
  wait_until([&] { return try_lock_file(store, stop); });
}

bool HeldLocks::try_lock_file(const Inventory& store, const StopCondition& stop) {
  refuse_if_given_up(stop);
  for (int tries = 0; tries < kMostVanishedDirectories; ++tries) {
    try {
      file_ = platform::LockFile::try_lock(make_lock_directory(store), kLockFileName);
      return file_.has_value();
    } catch (const platform::Error& error) {
      // Another machine that lets go of the lock removes the directory too.
      if (error.kind() != ErrorKind::absent) {
        break;
      }
    }
  }
  return true;
}

// Nothing here is synced, since no lock outlasts a power cut.
platform::Directory HeldLocks::make_lock_directory(const Inventory& store) {
  platform::Directory directory = open_inside(store, StorePath(), platform::Access::change);
  for (const std::string_view step : store.lock_directory.names()) {
    const std::string name(step);
    const bool is_ours = name == kOwnDirectory;
    std::optional<platform::Directory> next = directory.child(name);
    // Ours may hold no more than what a killed run left, and that may go meanwhile.
    const bool is_temporary = !next || (is_ours && !next->list().empty());
    if (!next) {
      next = directory.make_child(name, platform::Durability::cached);
    } else if (is_ours && !is_temporary) {
      next = directory.make_own_child(name);  // Root gives it away only while it is empty.
    }
    const auto is_noted = [&](const TemporaryDirectory& noted) {
      return noted.name == name && noted.parent.path() == directory.path();
    };
    if (is_temporary &&
        std::none_of(temporary_directories_.begin(), temporary_directories_.end(), is_noted)) {
      temporary_directories_.push_back({std::move(directory), name});
    }
    directory = std::move(*next);
  }
  return directory;
}

HeldLocks::~HeldLocks() {
  file_.reset();
  for (; !temporary_directories_.empty(); temporary_directories_.pop_back()) {
    temporary_directories_.back().parent.remove_if_empty(temporary_directories_.back().name);
  }
}

}  // namespace blobcheck::repair
