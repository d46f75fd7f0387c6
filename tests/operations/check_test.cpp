#include "operations/check.h"

#include <future>
#include <thread>

#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::operations {
namespace {

using namespace std::chrono_literals;
using test::OllamaStore;

// Opening one file does not return until the test says so.
struct HangingDisk : platform::Disk {
  std::unique_ptr<platform::Reader> open(const Path& path, platform::ReadMode mode) override {
    if (path == victim) {
      released.wait();
    }
    return Disk::open(path, mode);
  }

  Path victim;
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future();
};

void wait_until_idle(const Runtime& runtime) {
  while (runtime.has_stuck_work()) {
    std::this_thread::sleep_for(10ms);
  }
}

TEST_CASE("a call that hangs ends with the damage so far, and changes nothing when it wakes") {
  const OllamaStore hanging;
  const OllamaStore other;
  const std::string huge(2 * kMiB, 'x');
  hanging.add_model("m", {"small", huge});
  hanging.write(OllamaStore::blob_path("small"), "SMALL");
  other.add_model("m", {std::string(3 * kMiB, 'y')});
  const auto disk = std::make_shared<HangingDisk>();
  disk->victim = hanging.path(OllamaStore::blob_path(huge));
  const Runtime runtime({.disk = disk});
  const Request request{.stores = {{hanging.path(), other.path()}},
                        .reading = {.jobs = 1, .kernel = hash::find_kernel("libcrypto")},
                        .quarantine = true};

  const Report report = check(runtime, request, {.deadline = 4s});
  CHECK(test::kinds_of(report.stores.at(0).findings) == "digest-mismatch not-reached not-reached");
  CHECK(report.stores[0].advice.size() == 1);
  CHECK(report.stores.at(1).verdict() == Verdict::clean);
  CHECK(runtime.has_stuck_work());
  CHECK(check(runtime, {.stores = {{other.path()}}}).verdict() == Verdict::clean);

  disk->release.set_value();
  wait_until_idle(runtime);
  CHECK(hanging.exists(OllamaStore::blob_path("small")));
}

TEST_CASE("an observer is told of progress on the caller's thread, and a stop ends only one call") {
  struct Impatient : Observer {
    void on_progress(const Progress& progress) override {
      total = progress.total;
      thread = std::this_thread::get_id();
      if (progress.done > 0) {
        stop.request_stop();
      }
    }
    void on_notice(const std::string& /*notice*/) override {}
    std::stop_source stop;
    std::uint64_t total = 0;
    std::thread::id thread;
  } observer;
  const OllamaStore store;
  store.add_model("m", {std::string(kMiB, 'x')});
  const Runtime runtime({});
  const Report stopped =
      check(runtime, {.stores = {{store.path()}}, .reading = {.rate_limit = 16 * kKiB}},
            {.stop = observer.stop.get_token(), .observer = &observer});
  CHECK(stopped.verdict() == Verdict::incomplete);
  CHECK(observer.total == kMiB);
  CHECK(observer.thread == std::this_thread::get_id());
  CHECK(check(runtime, {.stores = {{store.path()}}}).verdict() == Verdict::clean);
}

TEST_CASE("with no thread at all a check finds the same") {
  const OllamaStore store;
  const std::string weights(2 * kMiB, 'x');
  store.add_model("m", {weights, "intact"});
  store.write(OllamaStore::blob_path(weights), test::with_bit_flipped(weights, kMiB));
  const Runtime runtime({.pool = std::make_shared<ThreadPool>(0)});
  const Report report =
      check(runtime, {.stores = {{store.path()}}, .reading = {.from_disk = true, .jobs = 8}});
  CHECK(report.stores.at(0).blobs == BlobCounts{.verified = 1, .damaged = 1});
}

TEST_CASE("a store that runs out of memory is not reached, and the next is still checked") {
  struct GreedyDisk : platform::Disk {
    std::unique_ptr<platform::Reader> open(const Path& path, platform::ReadMode mode) override {
      if (path.filename() == test::reference_digest("greedy").file_name()) {
        throw std::bad_alloc();
      }
      return Disk::open(path, mode);
    }
  };
  const OllamaStore first;
  const OllamaStore second;
  first.add_model("m", {"greedy"});
  second.add_model("m", {"modest"});
  const Runtime runtime({.disk = std::make_shared<GreedyDisk>()});
  const Report report = check(runtime, {.stores = {{first.path(), second.path()}}});
  CHECK(report.verdict() == Verdict::incomplete);
  CHECK(test::contains(report.stores.at(0).findings.at(0).message, "not enough memory"));
  CHECK(report.stores.at(1).verdict() == Verdict::clean);
}

}  // namespace
}  // namespace blobcheck::operations
