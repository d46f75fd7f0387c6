#include "platform/mapping.h"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <csignal>

#include "platform/posix/calls.h"
#include "platform/posix/extensions.h"
#include "platform/signals.h"

namespace blobcheck::platform {
namespace {

// What the signal handler may know of one mapping.
struct Watch {
  std::atomic<bool> is_taken{false};
  std::atomic<std::byte*> start{nullptr};
  std::atomic<std::size_t> length{0};
  std::atomic<bool> was_lost{false};
};

std::array<Watch, 1024> watches;
struct sigaction earlier_bus_action {};

// Puts zeros in the place of the mapping that has this address. False if none of ours has.
bool replace_with_zeros(const std::byte* address) {
  for (Watch& watch : watches) {
    std::byte* const start = watch.start;
    const std::size_t length = watch.length;
    if (start != nullptr && address >= start && address < start + length && watch.start == start) {
      watch.was_lost = true;
      return mmap(start, length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
             MAP_FAILED;
    }
  }
  return false;
}

void on_bus_error(int number, siginfo_t* info, void* context) {
  const bool is_fault = info->si_code > 0;  // And not sent by a process.
  if (is_fault && replace_with_zeros(static_cast<const std::byte*>(info->si_addr))) {
    return;
  }
  const struct sigaction& earlier = earlier_bus_action;
  if (earlier.sa_handler == SIG_IGN && !is_fault) {
    return;
  }
  if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
    (void)std::signal(number, SIG_DFL);
    (void)std::raise(number);
  } else if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(number, info, context);
  } else {
    earlier.sa_handler(number);
  }
}

// The system is asked each time, since other code in the process may take the signal over.
bool are_faults_caught() {
  struct sigaction present {};
  return sigaction(SIGBUS, nullptr, &present) == 0 && present.sa_sigaction == on_bus_error;
}

}  // namespace

void catch_mapping_faults() {
  if (are_faults_caught()) {
    return;
  }
  struct sigaction action {};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGBUS, &action, &earlier_bus_action);
}

std::unique_ptr<Mapping> Mapping::of(const File& file, ByteRange range) {
  // One byte speaks for its neighbours. A wrong guess only costs time.
  if (!are_faults_caught() || !is_cached(descriptor_of(file), range.end() - 1)) {
    return nullptr;
  }
  void* const start = mmap(nullptr, range.length, PROT_READ, MAP_SHARED, descriptor_of(file),
                           static_cast<off_t>(range.offset));
  if (start == MAP_FAILED) {
    return nullptr;
  }
  const std::span bytes(static_cast<std::byte*>(start), range.length);
  for (std::size_t i = 0; i < watches.size(); ++i) {
    if (!watches[i].is_taken.exchange(true)) {
      watches[i].was_lost = false;
      watches[i].length = bytes.size();
      watches[i].start = bytes.data();
      return std::unique_ptr<Mapping>(new Mapping(bytes, i));
    }
  }
  munmap(start, range.length);
  return nullptr;
}

Mapping::~Mapping() {
  watches[watch_].start = nullptr;
  watches[watch_].is_taken = false;
  munmap(bytes_.data(), bytes_.size());
}

void Mapping::prepare() const {
  (void)populate(bytes_);  // Touching a page that fails will show it.
}

bool Mapping::was_lost() const {
  return watches[watch_].was_lost;
}

}  // namespace blobcheck::platform
