#include "platform/open_gate.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/fanotify.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/units.h"
#include "platform/linux/wakeup_event.h"
#include "platform/process.h"

namespace blobcheck::platform {
namespace {

constexpr std::string_view kProcessName = "blobcheck";

// With a limited queue, the opens that do not fit would go ahead unseen.
File open_fanotify() {
  const int group = fanotify_init(
      FAN_CLASS_CONTENT | FAN_CLOEXEC | FAN_NONBLOCK | FAN_UNLIMITED_QUEUE | FAN_UNLIMITED_MARKS,
      O_RDONLY | O_LARGEFILE | O_CLOEXEC | O_NONBLOCK);
  if (group < 0) {
    throw Failure(
        fmt::format("cannot guard: {}; --guard needs Linux's fanotify and CAP_SYS_ADMIN, so run it "
                    "as root or as blobcheck-watch.service, or leave out --guard",
                    error_of(errno).text));
  }
  return adopt(group, {});
}

// Marks on files and directories need no privilege.
void give_up_sys_admin() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (syscall(SYS_capget, &header, sets.data()) == 0) {
    constexpr std::uint32_t kOthers = ~(1U << static_cast<unsigned>(CAP_SYS_ADMIN));
    sets[0].effective &= kOthers;
    sets[0].permitted &= kOthers;
    sets[0].inheritable &= kOthers;
    syscall(SYS_capset, &header, sets.data());
  }
}

// Each waiting open takes a descriptor, and the system fails an open that it has none for.
void allow_most_open_files() {
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

std::int64_t nanoseconds_of(const statx_timestamp& time) {
  return time.tv_sec * kNanosPerSecond + time.tv_nsec;
}

}  // namespace

bool WaitingOpen::is_by_this_process() const {
  return pid == getpid();
}

bool WaitingOpen::is_by_blobcheck() const {
  const File comm =
      adopt(open(fmt::format("/proc/{}/comm", pid).c_str(), O_RDONLY | O_CLOEXEC), {});
  std::array<char, 32> text{};
  const ssize_t count = read(descriptor_of(comm), text.data(), text.size());
  return count > 0 &&
         std::string_view(text.data(), static_cast<std::size_t>(count) - 1) == kProcessName;
}

Path WaitingOpen::lasting_path() const {
  return fmt::format("/proc/self/fd/{}", descriptor_of(file));
}

Path WaitingOpen::path() const {
  constexpr std::string_view kUnlinkedMark = " (deleted)";
  std::string path = link_target(lasting_path()).value_or(Path()).string();
  if (path.ends_with(kUnlinkedMark)) {
    path.resize(path.size() - kUnlinkedMark.size());
  }
  return path;
}

std::int64_t WaitingOpen::birth_ns() const {
  struct statx status {};
  const bool is_known = statx(descriptor_of(file), "", AT_EMPTY_PATH, STATX_BTIME, &status) == 0 &&
                        (status.stx_mask & STATX_BTIME) != 0;
  return is_known ? nanoseconds_of(status.stx_btime) : 0;
}

bool WaitingOpen::is_newer_than(std::chrono::nanoseconds age) const {
  constexpr std::int64_t kTimeToCreate = 5'000'000;
  struct statx status {};
  if (statx(descriptor_of(file), "", AT_EMPTY_PATH, STATX_BTIME | STATX_CTIME, &status) != 0) {
    return false;
  }
  const std::int64_t changed = nanoseconds_of(status.stx_ctime);
  const std::int64_t born =
      (status.stx_mask & STATX_BTIME) != 0 ? nanoseconds_of(status.stx_btime) : changed;
  return changed - born < kTimeToCreate && std::abs(nanoseconds_since_1970() - born) < age.count();
}

struct OpenGate::Handles {
  File group = open_fanotify();
  WakeupEvent wakeup;
};

OpenGate::OpenGate() : handles_(std::make_unique<Handles>()) {
  give_up_sys_admin();
  allow_most_open_files();
  (void)std::signal(SIGTSTP, SIG_IGN);  // Ctrl-Z would stop the server too.
}

OpenGate::~OpenGate() = default;

void OpenGate::cover(const Path& path) {
  checked(Operation::guard, path, [&] {
    return fanotify_mark(descriptor_of(handles_->group), FAN_MARK_ADD,
                         FAN_OPEN_PERM | FAN_EVENT_ON_CHILD, AT_FDCWD, path.c_str());
  });
}

std::optional<WaitingOpen> OpenGate::next(std::chrono::milliseconds longest) {
  const int group = descriptor_of(handles_->group);
  std::array<pollfd, 2> sources{handles_->wakeup.to_poll(), pollfd{group, POLLIN, 0}};
  if (poll(sources.data(), sources.size(), static_cast<int>(longest.count())) <= 0) {
    return std::nullopt;
  }
  if (sources[0].revents != 0) {
    handles_->wakeup.clear();
  }
  fanotify_event_metadata event{};
  if (read(group, &event, sizeof event) != sizeof event || event.fd < 0) {
    return std::nullopt;
  }
  return WaitingOpen{adopt(event.fd, {}), event.pid};
}

// It fails only if the process has been killed meanwhile.
void OpenGate::answer(const WaitingOpen& open, bool may_go_ahead) {
  const fanotify_response response{descriptor_of(open.file),
                                   may_go_ahead ? unsigned{FAN_ALLOW} : unsigned{FAN_DENY}};
  uninterrupted([&] { return write(descriptor_of(handles_->group), &response, sizeof response); });
}

void OpenGate::wake() {
  handles_->wakeup.signal();
}

// This closes the group, and leaves its number taken for threads that still use it.
void OpenGate::lift() {
  dup3(handles_->wakeup.to_poll().fd, descriptor_of(handles_->group), O_CLOEXEC);
}

void name_process_blobcheck() {
  prctl(PR_SET_NAME, kProcessName.data());
}

}  // namespace blobcheck::platform
