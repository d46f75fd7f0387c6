#include "platform/mapping.h"

#include <sys/mman.h>
#include <sys/uio.h>

#include <array>
#include <atomic>
#include <csignal>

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

void on_bus_error(int number, siginfo_t* info, void* /*context*/) {
  const auto* const address = static_cast<const std::byte*>(info->si_addr);
  for (Watch& watch : watches) {
    std::byte* const start = watch.start;
    const std::size_t length = watch.length;
    if (start != nullptr && address >= start && address < start + length && watch.start == start) {
      watch.was_lost = true;
      if (mmap(start, length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
          MAP_FAILED) {
        return;
      }
    }
  }
  (void)std::signal(number, SIG_DFL);
  (void)std::raise(number);
}

bool catch_bus_errors() {
  struct sigaction action {};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  return sigaction(SIGBUS, &action, nullptr) == 0;
}

// One byte speaks for its neighbours. A wrong guess only costs time.
bool is_cached(const File& file, std::uint64_t offset) {
  std::byte byte{};
  const iovec into{&byte, 1};
  return preadv2(file.descriptor(), &into, 1, static_cast<off_t>(offset), RWF_NOWAIT) == 1;
}

}  // namespace

std::unique_ptr<Mapping> Mapping::of(const File& file, ByteRange range) {
  static const bool is_safe = catch_bus_errors();
  if (!is_safe || !is_cached(file, range.end() - 1)) {
    return nullptr;
  }
  void* const start = mmap(nullptr, range.length, PROT_READ, MAP_SHARED, file.descriptor(),
                           static_cast<off_t>(range.offset));
  if (start == MAP_FAILED) {
    return nullptr;
  }
  if (madvise(start, range.length, MADV_POPULATE_READ) == 0) {
    for (std::size_t i = 0; i < watches.size(); ++i) {
      if (!watches[i].is_taken.exchange(true)) {
        watches[i].was_lost = false;
        watches[i].length = range.length;
        watches[i].start = static_cast<std::byte*>(start);
        return std::unique_ptr<Mapping>(new Mapping({watches[i].start.load(), range.length}, i));
      }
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

bool Mapping::was_lost() const {
  return watches[watch_].was_lost;
}

}  // namespace blobcheck::platform
