#include "platform/change_feed.h"

#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/units.h"
#include "platform/linux/wakeup_event.h"

namespace blobcheck::platform {
namespace {

constexpr std::uint32_t kNameChanges =
    IN_CREATE | IN_DELETE | IN_MOVE | IN_DELETE_SELF | IN_MOVE_SELF | IN_EXCL_UNLINK | IN_MASK_ADD;
constexpr std::uint32_t kContentChanges = kNameChanges | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB;
constexpr std::size_t kMostChangesAtOnce = 20'000;

Change::Kind kind_of_change(std::uint32_t mask) {
  if ((mask & (IN_Q_OVERFLOW | IN_UNMOUNT)) != 0) {
    return Change::Kind::lost;
  }
  if ((mask & IN_ISDIR) != 0 && (mask & (IN_CREATE | IN_MOVED_TO)) != 0) {
    return Change::Kind::new_directory;
  }
  if ((mask & IN_MODIFY) != 0) {
    return Change::Kind::written;
  }
  return (mask & IN_CLOSE_WRITE) != 0 ? Change::Kind::closed : Change::Kind::other;
}

void read_changes(int queue, std::vector<Change>& changes) {
  std::array<char, 16 * kKiB> bytes{};
  ssize_t count = 0;
  while (changes.size() < kMostChangesAtOnce &&
         (count = read(queue, bytes.data(), bytes.size())) > 0) {
    for (const char* next = bytes.data(); next < bytes.data() + count;) {
      inotify_event event{};
      std::memcpy(&event, next, sizeof event);
      next += sizeof event;
      changes.push_back({kind_of_change(event.mask), static_cast<WatchId>(event.wd),
                         std::string(next, strnlen(next, event.len))});
      next += event.len;
    }
  }
}

}  // namespace

// poll(2) passes over a descriptor that could not be had.
struct ChangeFeed::Handles {
  WakeupEvent wakeup;
  File queue = adopt(inotify_init1(IN_CLOEXEC | IN_NONBLOCK), {});
  File mounts = adopt(open("/proc/self/mounts", O_RDONLY | O_CLOEXEC), {});
};

ChangeFeed::ChangeFeed() : handles_(std::make_unique<Handles>()) {}

ChangeFeed::~ChangeFeed() = default;

WatchId ChangeFeed::add(const Path& path, Detail detail) {
  const int queue = descriptor_of(handles_->queue);
  if (queue < 0) {
    throw ErrnoError(Operation::watch, path, ENOSPC);
  }
  const std::uint32_t mask = detail == Detail::names ? kNameChanges : kContentChanges;
  return static_cast<WatchId>(checked(
      Operation::watch, path, [&] { return inotify_add_watch(queue, path.c_str(), mask); }));
}

void ChangeFeed::remove(WatchId watch) {
  inotify_rm_watch(descriptor_of(handles_->queue), static_cast<int>(watch));
}

std::vector<Change> ChangeFeed::wait(std::chrono::milliseconds longest) {
  const int queue = descriptor_of(handles_->queue);
  std::array<pollfd, 3> sources{handles_->wakeup.to_poll(), pollfd{queue, POLLIN, 0},
                                pollfd{descriptor_of(handles_->mounts), POLLPRI, 0}};
  std::vector<Change> changes;
  if (poll(sources.data(), sources.size(), static_cast<int>(longest.count())) > 0) {
    handles_->wakeup.clear();
    read_changes(queue, changes);
    if (sources[2].revents != 0) {
      changes.push_back({Change::Kind::lost});
    }
  }
  return changes;
}

void ChangeFeed::wake() {
  handles_->wakeup.signal();
}

}  // namespace blobcheck::platform
