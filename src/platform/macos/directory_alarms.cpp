#include "platform/macos/directory_alarms.h"

#include <fcntl.h>
#include <sys/event.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <climits>

#include "platform/limits.h"
#include "platform/posix/calls.h"

namespace blobcheck::platform {
namespace {

constexpr const char* kQueueName = "a kernel event queue";
constexpr std::uint32_t kDirectoryEvents =
    NOTE_WRITE | NOTE_ATTRIB | NOTE_DELETE | NOTE_RENAME | NOTE_REVOKE;

int submit(const File& queue, const struct kevent& request) {
  return kevent(descriptor_of(queue), &request, 1, nullptr, 0, nullptr);
}

// A process starts with 256.
void allow_more_open_files() {
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < OPEN_MAX) {
    limit.rlim_cur = std::min<rlim_t>(OPEN_MAX, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

}  // namespace

DirectoryAlarms::DirectoryAlarms()
    : queue_(adopt(checked(Operation::create, kQueueName, [] { return kqueue(); }), kQueueName)) {
  checked(Operation::create, kQueueName,
          [&] { return submit(queue_, {.filter = EVFILT_USER, .flags = EV_ADD | EV_CLEAR}); });
  allow_more_open_files();
}

void DirectoryAlarms::set(const Path& directory, WatchId watch) {
  // With O_EVTONLY, the volume can still be ejected.
  const int descriptor = open(directory.c_str(), O_EVTONLY | O_DIRECTORY | O_CLOEXEC);
  File file = adopt(descriptor, directory);
  const struct kevent request {
    .ident = static_cast<std::uintptr_t>(descriptor), .filter = EVFILT_VNODE,
    .flags = EV_ADD | EV_CLEAR, .fflags = kDirectoryEvents,
    .udata = reinterpret_cast<void*>(static_cast<std::intptr_t>(watch))
  };
  if (descriptor < 0 || submit(queue_, request) != 0) {
    return;
  }
  const std::lock_guard lock(mutex_);
  if (directories_.size() < open_file_limit() / 2) {
    directories_.emplace(watch, std::move(file));
  }
}

// Closing the descriptor takes its alarm off the queue.
void DirectoryAlarms::remove(WatchId watch) {
  const std::lock_guard lock(mutex_);
  directories_.erase(watch);
}

std::vector<WatchId> DirectoryAlarms::wait(std::chrono::nanoseconds longest) const {
  const std::int64_t nanos = std::max<std::int64_t>(longest.count(), 0);
  const timespec timeout{nanos / kNanosPerSecond, nanos % kNanosPerSecond};
  std::array<struct kevent, 256> events{};
  const int count = kevent(descriptor_of(queue_), nullptr, 0, events.data(),
                           static_cast<int>(events.size()), &timeout);
  std::vector<WatchId> watches;
  for (const struct kevent& event :
       std::span(events).first(static_cast<std::size_t>(std::max(count, 0)))) {
    if (event.filter == EVFILT_VNODE) {
      watches.push_back(static_cast<WatchId>(reinterpret_cast<std::intptr_t>(event.udata)));
    }
  }
  return watches;
}

void DirectoryAlarms::wake() const {
  submit(queue_, {.filter = EVFILT_USER, .fflags = NOTE_TRIGGER});
}

}  // namespace blobcheck::platform
