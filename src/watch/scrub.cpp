#include "watch/scrub.h"

#include <algorithm>
#include <future>
#include <memory>
#include <stop_token>

#include "platform/background.h"
#include "watch/policy.h"

namespace blobcheck::watch {
namespace {

// The disk as the scrub sees it: each read waits for its turn. It keeps the system's time, as the
// disk does, and only one thread uses it.
class YieldingDisk final : public platform::Disk {
 public:
  explicit YieldingDisk(Resources& resources) : resources_(resources), real_(*resources.disk) {}

  std::optional<platform::FileInfo> examine(const Path& path) override {
    return real_.examine(path);
  }
  std::unique_ptr<platform::Reader> open(const Path& path, platform::ReadMode mode) override {
    return std::make_unique<YieldingReader>(*this, real_.open(path, mode));
  }
  platform::Device device_of(const Path& path, const platform::FileInfo& info) override {
    return real_.device_of(path, info);
  }
  bool hides_changes_to(const Path& path) override { return real_.hides_changes_to(path); }

  // A pause would keep the file open, and its drive from being ejected.
  [[nodiscard]] StopCondition stop() const { return {stop_.get_token(), std::nullopt}; }
  [[nodiscard]] bool is_on_battery() const { return is_on_battery_; }

 private:
  class YieldingReader final : public platform::Reader {
   public:
    YieldingReader(YieldingDisk& disk, std::unique_ptr<platform::Reader> real)
        : disk_(disk), real_(std::move(real)) {}

    std::size_t read_some(std::span<std::byte> buffer, std::uint64_t offset) override {
      disk_.wait_for_turn();
      const Moment began = Moment::clock::now();
      const std::size_t count = real_->read_some(buffer, offset);
      const Moment end = Moment::clock::now();
      disk_.next_read_ = end + policy::pause_after_scrub_read(end - began);
      return count;
    }
    [[nodiscard]] platform::FileInfo info() const override { return real_->info(); }
    void sync() override { real_->sync(); }
    [[nodiscard]] bool is_direct() const override { return real_->is_direct(); }

   private:
    YieldingDisk& disk_;
    std::unique_ptr<platform::Reader> real_;
  };

  void wait_for_turn() {
    using namespace std::chrono_literals;
    bool goes_on = resources_.stop.sleep_until(next_read_);
    const Moment end = Moment::clock::now() + policy::kLongestWaitForUrgentReads;
    while (goes_on && resources_.urgent_reads > 0 && Moment::clock::now() < end) {
      goes_on = resources_.stop.sleep_until(Moment::clock::now() + 20ms);
    }
    if (const Moment now = resources_.clock->now(); now > asked_for_battery_ + 5s) {
      asked_for_battery_ = now;
      is_on_battery_ |= resources_.is_on_battery();
    }
    if (!goes_on || is_on_battery_) {
      stop_.request_stop();
    }
  }

  Resources& resources_;
  platform::Disk& real_;
  std::stop_source stop_;
  Moment next_read_ = kLongAgo;
  Moment asked_for_battery_ = resources_.clock->now();
  bool is_on_battery_ = false;
};

ScrubResult scrub_on_this_thread(Resources& resources, const Path& root, const ScrubBatch& batch) {
  platform::make_thread_idle();
  engine::Settings settings = resources.options.reading;
  settings.from_disk = true;
  settings.jobs = 1;
  // So a read since the blob's turn counts, be it an audit's or the start of one that was cut
  // short.
  settings.max_age = std::chrono::nanoseconds(platform::nanoseconds_since_1970() - batch.due_ns);
  ThreadPool no_threads(0);  // Those of the watch have its priority.
  YieldingDisk disk(resources);
  Meter meter;
  const engine::Context context{settings, disk.stop(), no_threads, disk, resources.rate, meter};
  ScrubResult result{hash_blobs_with(context, resources, root, batch.requests, batch.is_small)};
  result.is_on_battery = disk.is_on_battery();
  return result;
}

}  // namespace

ScrubBatch next_scrub_batch(const LiveInventory& live, const Options& options,
                            std::int64_t now_ns) {
  std::vector<std::pair<std::int64_t, const TrackedBlob*>> due;
  for (const auto& [path, blob] : live.blobs()) {
    if (!blob.is_intact()) {
      continue;
    }
    const std::int64_t due_ns =
        policy::scrub_due_ns(live.listed(blob).digest, blob, options.scrub_time, now_ns);
    if (due_ns <= now_ns) {
      due.emplace_back(due_ns, &blob);
    }
  }
  if (due.empty()) {
    return {};
  }
  std::ranges::sort(due);
  const auto is_small = [&](const TrackedBlob& blob) {
    return blob.file->size() <= options.reading.largest_small_blob;
  };
  ScrubBatch batch{.is_small = is_small(*due.front().second), .due_ns = due.front().first};
  const std::size_t most = batch.is_small ? policy::kLargestHashBatch : 1;
  for (const auto& [due_ns, blob] : due) {
    if (batch.requests.size() < most && is_small(*blob) == batch.is_small) {
      batch.requests.push_back(
          {live.listed(*blob), {blob->file, blob->seen_since, LastWrite::closed}});
    }
  }
  return batch;
}

ScrubResult scrub(Resources& resources, const Path& root, const ScrubBatch& batch) {
  if (resources.is_on_battery()) {
    return {.is_on_battery = true};
  }
  // A thread cannot get its priority back, so this one is not the pool's.
  return std::async(std::launch::async,
                    [&] { return scrub_on_this_thread(resources, root, batch); })
      .get();
}

}  // namespace blobcheck::watch
