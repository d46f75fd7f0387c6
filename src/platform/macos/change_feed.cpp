// kqueue reports a write only to a process that has that very file open, and names no entry of a
// directory. So a thread scans a directory when its alarm goes off, and all that is watched at
// intervals.
#include "platform/change_feed.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <thread>

#include "platform/macos/directory_alarms.h"
#include "platform/posix/scanner.h"

namespace blobcheck::platform {
namespace {

using ScanClock = std::chrono::steady_clock;

// Less than the time after which a watch takes a file that stands still to be finished.
constexpr std::chrono::seconds kBetweenRounds{1};
constexpr std::chrono::milliseconds kBetweenAlarms{5};
// Pauses grow with the work, so that rounds take 1% of a core at most, and alarms 10%.
constexpr int kRestPerRound = 100;
constexpr int kRestPerAlarm = 10;
constexpr std::size_t kMostUntakenChanges = 20'000;

struct Scanning {
  void run() {
    for (auto next_round = ScanClock::now() + kBetweenRounds; !is_ending;) {
      const auto took = scan(alarms.wait(next_round - ScanClock::now()));
      if (ScanClock::now() >= next_round) {
        const auto rest = kRestPerRound * scan(scanner.watches());
        next_round = ScanClock::now() +
                     std::clamp<ScanClock::duration>(rest, kBetweenRounds, std::chrono::minutes(1));
      }
      std::this_thread::sleep_for(
          std::clamp<ScanClock::duration>(kRestPerAlarm * took, kBetweenAlarms, kBetweenRounds));
    }
  }

  ScanClock::duration scan(const std::vector<WatchId>& watches) {
    const auto began = ScanClock::now();
    for (const WatchId watch : watches) {
      if (const std::vector<Change> found = scanner.scan(watch); !found.empty()) {
        const std::lock_guard lock(mutex);
        changes.insert(changes.end(), found.begin(), found.end());
        if (changes.size() > kMostUntakenChanges) {
          changes = {{Change::Kind::lost}};
        }
        has_news.notify_one();
      }
    }
    return ScanClock::now() - began;
  }

  Scanner scanner;
  DirectoryAlarms alarms;
  std::atomic<bool> is_ending{false};

  std::mutex mutex;
  std::condition_variable has_news;
  std::vector<Change> changes;
  bool is_woken = false;
};

}  // namespace

// A scan may hang, so the thread shares what it uses, and nobody waits for its end.
struct ChangeFeed::Handles {
  std::shared_ptr<Scanning> scanning = std::make_shared<Scanning>();
};

ChangeFeed::ChangeFeed() : handles_(std::make_unique<Handles>()) {
  std::thread(&Scanning::run, handles_->scanning).detach();
}

ChangeFeed::~ChangeFeed() {
  handles_->scanning->is_ending = true;
  handles_->scanning->alarms.wake();
}

WatchId ChangeFeed::add(const Path& path, Detail detail) {
  const Scanner::Added added = handles_->scanning->scanner.add(path, detail);
  if (added.is_new_directory) {
    handles_->scanning->alarms.set(path, added.watch);
  }
  return added.watch;
}

void ChangeFeed::remove(WatchId watch) {
  handles_->scanning->scanner.remove(watch);
  handles_->scanning->alarms.remove(watch);
}

std::vector<Change> ChangeFeed::wait(std::chrono::milliseconds longest) {
  Scanning& scanning = *handles_->scanning;
  std::unique_lock lock(scanning.mutex);
  scanning.has_news.wait_for(lock, longest,
                             [&] { return scanning.is_woken || !scanning.changes.empty(); });
  scanning.is_woken = false;
  return std::exchange(scanning.changes, {});
}

void ChangeFeed::wake() {
  const std::lock_guard lock(handles_->scanning->mutex);
  handles_->scanning->is_woken = true;
  handles_->scanning->has_news.notify_one();
}

}  // namespace blobcheck::platform
