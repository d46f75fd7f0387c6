// A real watch of a real store, whose clock and tasks the test drives. Each test runs twice: with
// one task after another on its own thread, and with real threads beside the loop.

#include "watch/watch.h"

#include <thread>

#include "base/text.h"
#include "support/bytes.h"
#include "support/faulty_disk.h"
#include "support/ollama_store.h"
#include "support/testing.h"

namespace blobcheck::watch {
namespace {

using namespace test;
using namespace std::chrono_literals;
using Kind = Event::Kind;

// Only on Linux is an event queued by the time that the call which caused it returns.
doctest::skip needs_inotify() {
  return {!kIsLinux};
}

// It stands still, but for a nanosecond at each reading. Files keep their real times, which it
// translates to the moment of the last `mark` before them.
class FakeClock : public Clock {
 public:
  [[nodiscard]] Moment now() const override { return Moment(Duration(++ticks_)); }
  [[nodiscard]] Moment moment_of(std::int64_t time_ns) const override {
    const std::lock_guard lock(mutex_);
    const auto next = marks_.upper_bound(time_ns);
    return next == marks_.begin() ? Moment(999h) : std::prev(next)->second;
  }

  [[nodiscard]] std::int64_t now_ns() const override {
    return Clock::now_ns() +
           std::chrono::nanoseconds(now() - Moment(1000h) + slept_.load()).count();
  }
  // As in a suspended machine, only the time of day goes on.
  void sleep_for(Duration time) { slept_ = slept_.load() + time; }
  void advance_to(Moment moment) { ticks_ = std::max(moment, now()).time_since_epoch().count(); }
  void mark() {
    const std::int64_t boundary = platform::nanoseconds_since_1970();
    std::this_thread::sleep_for(policy::kFineSettling);  // File times lag by up to one tick.
    const std::lock_guard lock(mutex_);
    marks_[boundary] = now();
  }

 private:
  mutable std::atomic<Duration::rep> ticks_{Duration(1000h).count()};
  std::atomic<Duration> slept_{};
  mutable std::mutex mutex_;
  std::map<std::int64_t, Moment> marks_;
};

class WatchRig : public Listener {
 public:
  WatchRig() {
    options.reading.quick = true;
    options.scrub_time = std::chrono::years(10);
    options.reading.largest_small_blob = 1000;
    store.add_model("old", {"old weights", "old template"});
  }

  void start_with_each_executor() {
    SUBCASE("one task at a time") {}
    SUBCASE("real threads") {
      has_threads_ = true;
    }
    start();
  }

  // The store has been checked when this returns, and the records are empty.
  void start() {
    stores::Lookups lookups = stores::plan_lookups({.paths = {store.path()}});
    lookups.each[0].find = [this, find = lookups.each[0].find](const StopCondition& stop) {
      std::vector<stores::Store> found = find(stop);
      found.at(0).read = [this, read = found[0].read](const stores::ReadContext& reading) {
        full_listings += reading.only.empty() ? 1 : 0;
        Inventory inventory = read(reading);
        if (after_next_listing) {
          std::exchange(after_next_listing, nullptr)();
        }
        return inventory;
      };
      return found;
    };
    watch.emplace(options,
                  Environment{Path(state_.path()),
                              disk,
                              pool_,
                              {},
                              clock_,
                              [this](std::function<void()> task) { execute(std::move(task)); },
                              [this] { return is_on_battery.load(); }},
                  lookups, *this);
    pass(10s);
    first_listings = full_listings.exchange(0);
    first_events = std::exchange(events, {});
    disk->clear_record();
    begin_change();
  }

  void sleep_for(Duration time) { clock_->sleep_for(time); }
  void scan_now() { watch->turn({{platform::Change::Kind::lost}}); }

  // What is written from now on counts as written at the fake clock's present time.
  void begin_change() { clock_->mark(); }

  // Runs the watch until that much time has passed on the fake clock.
  void pass(Duration time) {
    const Moment end = clock_->now() + time;
    for (Moment next = finish_tasks(); next < end; next = finish_tasks()) {
      clock_->advance_to(next);
    }
    clock_->advance_to(end);
  }

  void on_event(const Event& event) override { events.push_back(event); }

  [[nodiscard]] Texts paths_of(Kind kind) const {
    Texts paths;
    for (const Event& event : events) {
      if (event.kind == kind) {
        paths.push_back(event.path);
      }
    }
    std::ranges::sort(paths);
    return paths;
  }
  [[nodiscard]] Finding damage() const {
    REQUIRE(paths_of(Kind::damaged).size() == 1);
    return *std::ranges::find(events, Kind::damaged, &Event::kind)->finding;
  }

  void keep_reports() {
    options.keep_report = [this](Report whole) {
      report = std::move(whole.stores.at(0));
      return std::vector<std::string>();
    };
  }
  void repair_from_backup() { options.repair = {.from = {backup.path()}, .offline = true}; }

  OllamaStore store;
  Scratch backup;
  Options options;
  std::shared_ptr<FaultyDisk> disk = std::make_shared<FaultyDisk>();
  std::atomic<int> full_listings{0};
  std::atomic<bool> is_on_battery{false};
  int first_listings = 0;
  std::vector<Event> events;
  std::vector<Event> first_events;
  StoreReport report;
  // If it is set, the next task is kept here instead of being run.
  std::optional<std::function<void()>> hung_task;
  std::function<void()> after_next_listing;  // It runs within that scan.
  bool has_no_events = false;                // As when another machine changes the store.
  std::optional<Watch> watch;

 private:
  void execute(std::function<void()> task) {
    if (hung_task && !*hung_task) {
      hung_task = std::move(task);
    } else if (has_threads_) {
      running_.push_back(pool_->start(std::move(task)));
    } else {
      waiting_.push_back(std::move(task));
    }
  }

  // Turns the loop until it has taken the result of every task, and starts no more.
  Moment finish_tasks() {
    for (;;) {
      std::erase_if(running_,
                    [](auto& one) { return one.wait_for(0s) == std::future_status::ready; });
      const bool were_all_done = running_.empty();
      std::vector<platform::Change> changes = watch->wait_for_changes(were_all_done ? 0ms : 1ms);
      // Any mount on this machine counts as lost events.
      std::erase_if(changes, [&](const auto& one) {
        return has_no_events || one.kind == platform::Change::Kind::lost;
      });
      const Moment next = watch->turn(changes);
      if (were_all_done && running_.empty() && waiting_.empty()) {
        return next;
      }
      for (const auto& task : std::exchange(waiting_, {})) {
        task();
      }
    }
  }

  Scratch state_;
  std::shared_ptr<ThreadPool> pool_ = std::make_shared<ThreadPool>(64);
  std::shared_ptr<FakeClock> clock_ = std::make_shared<FakeClock>();
  bool has_threads_ = false;
  std::vector<std::function<void()>> waiting_;
  std::vector<std::future<void>> running_;
};

Texts blob_paths(const Texts& contents) {
  Texts paths;
  for (const std::string& content : contents) {
    paths.push_back(OllamaStore::blob_path(content));
  }
  std::ranges::sort(paths);
  return paths;
}

TEST_SUITE_BEGIN("watch" * needs_inotify());

TEST_CASE_FIXTURE(WatchRig,
                  "at its start a watch verifies many tiny blobs, and finds the corrupt one") {
  options.reading.fewest_batched_files = 4;
  store.add_model("many", {"1", "2", "3", "4", "5"});
  store.write(OllamaStore::blob_path("5"), "X");
  start_with_each_executor();
  events = first_events;
  CHECK(events.at(0).kind == Kind::ready);
  CHECK(paths_of(Kind::verified) ==
        blob_paths({"old weights", "old template", "1", "2", "3", "4"}));
  CHECK(damage().path == OllamaStore::blob_path("5"));
}

TEST_CASE_FIXTURE(WatchRig,
                  "a new model is verified, protected and reported with no full listing") {
  const std::string weights(5000, 'w');  // Large enough for a stamp.
  options.protect.emplace();
  keep_reports();
  start_with_each_executor();
  const Texts protected_before = store.files(".blobcheck/protection");
  store.write(OllamaStore::blob_path(weights) + "-partial", weights);
  pass(3s);
  begin_change();
  store.remove(OllamaStore::blob_path(weights) + "-partial");
  store.add_model("new", {weights, "old template"});
  pass(10s);
  CHECK(full_listings.load() == 0);
  CHECK(paths_of(Kind::damaged).empty());
  CHECK(std::ranges::count(paths_of(Kind::verified), OllamaStore::blob_path(weights)) == 1);
  CHECK(std::ranges::count(paths_of(Kind::made_safe), OllamaStore::tag_path("new")) == 1);
  CHECK(std::ranges::count(paths_of(Kind::made_safe), OllamaStore::blob_path(weights)) == 1);
  CHECK(std::ranges::includes(store.files(".blobcheck/protection"), protected_before));
  REQUIRE(report.models.size() == 2);
  CHECK(report.models[0].intact_blobs == 2);
  CHECK(report.findings.empty());
}

TEST_CASE_FIXTURE(WatchRig, "damage is reported once, after the quiet time, with its new model") {
  start_with_each_executor();
  store.add_model("new", {"old weights"});
  pass(5s);
  begin_change();
  store.write(OllamaStore::blob_path("old weights"), "bad weights");
  pass(1900ms);
  CHECK(paths_of(Kind::damaged).empty());
  pass(10min);
  CHECK(damage().models.size() == 2);
}

TEST_CASE_FIXTURE(WatchRig, "a manifest that comes a second before its blob raises no alarm") {
  start_with_each_executor();
  store.write(OllamaStore::tag_path("new"), OllamaStore::manifest({"new weights"}));
  pass(1s);
  begin_change();
  store.add_blob("new weights");
  pass(2min);
  CHECK(paths_of(Kind::verified) == blob_paths({"new weights"}));
  CHECK(paths_of(Kind::damaged).empty());
}

TEST_CASE_FIXTURE(WatchRig, "a deleted blob is reported missing, but not if its model goes too") {
  store.add_model("other", {"other weights"});
  keep_reports();
  start_with_each_executor();
  store.remove(OllamaStore::blob_path("other weights"));
  store.remove(OllamaStore::blob_path("old weights"));
  pass(1s);
  begin_change();
  store.remove(OllamaStore::tag_path("other"));
  pass(5s);
  CHECK(damage().kind == FindingKind::missing);
  CHECK(damage().path == OllamaStore::blob_path("old weights"));
  CHECK(report.models.size() == 1);
}

TEST_CASE_FIXTURE(WatchRig, "an invalid manifest is reported only if it stays so") {
  start_with_each_executor();
  const std::string manifest = store.read(OllamaStore::tag_path("old"));
  store.write(OllamaStore::tag_path("old"), manifest.substr(0, 9));
  pass(1s);
  begin_change();
  store.write(OllamaStore::tag_path("old"), manifest);
  pass(10s);
  CHECK(paths_of(Kind::damaged).empty());
  begin_change();
  store.write(OllamaStore::tag_path("old"), manifest.substr(0, 9));
  pass(10s);
  CHECK(damage().kind == FindingKind::manifest_invalid);
}

TEST_CASE_FIXTURE(WatchRig, "a model that goes during a scan, with no event, raises no alarm") {
  start();
  has_no_events = true;
  after_next_listing = [&] {
    store.remove(OllamaStore::tag_path("old"));
    store.remove(OllamaStore::blob_path("old weights"));
  };
  scan_now();
  pass(10s);
  CHECK_FALSE(after_next_listing);
  CHECK(paths_of(Kind::damaged).empty());
}

TEST_CASE_FIXTURE(WatchRig, "a half-written manifest that goes during a scan raises no alarm") {
  start();
  has_no_events = true;
  store.write(OllamaStore::tag_path("new"), "{");
  after_next_listing = [&] { store.remove(OllamaStore::tag_path("new")); };
  scan_now();
  pass(10s);
  CHECK_FALSE(after_next_listing);
  CHECK(paths_of(Kind::damaged).empty());
}

TEST_CASE_FIXTURE(WatchRig, "a tag that is pulled again with other layers needs no old one") {
  store.remove(OllamaStore::blob_path("old weights"));
  keep_reports();
  start_with_each_executor();
  REQUIRE(report.findings.size() == 1);
  store.add_model("old", {"new weights", "old template"});
  pass(10s);
  CHECK(report.findings.empty());
  CHECK(report.models.at(0).intact_blobs == 2);
}

TEST_CASE_FIXTURE(WatchRig, "the report follows a tag's symlink to another manifest") {
  const auto point_tag_at = [&](const std::string& manifest) {
    store.link(OllamaStore::v2_tag_path("new"), store.path(OllamaStore::blob_path(manifest)));
  };
  const std::string one_layer = OllamaStore::manifest({"old weights"});
  const std::string two_layers = OllamaStore::manifest({"old weights", "old template"});
  store.add_blob(one_layer);
  store.add_blob(two_layers);
  point_tag_at(one_layer);
  keep_reports();
  start();
  REQUIRE(report.models.at(0).intact_blobs == 2);
  store.remove(OllamaStore::v2_tag_path("new"));
  point_tag_at(two_layers);
  pass(5s);
  CHECK(report.models.at(0).intact_blobs == 3);
}

TEST_CASE_FIXTURE(WatchRig, "the report lists an orphan again once a manifest has been written") {
  store.add_blob("orphan");
  keep_reports();
  start();
  const std::string manifest = store.read(OllamaStore::tag_path("old"));
  store.write(OllamaStore::tag_path("old"), "{");
  pass(500ms);
  store.write(OllamaStore::tag_path("old"), manifest);
  pass(10s);
  CHECK(report.findings.size() == 1);
}

TEST_CASE_FIXTURE(WatchRig, "a new manifest with the wrong size for a verified blob is reported") {
  start_with_each_executor();
  std::string manifest = OllamaStore::manifest({"old weights"});
  store.write(OllamaStore::tag_path("new"), manifest.insert(manifest.rfind(":11") + 1, "9"));
  pass(10s);
  CHECK(damage().kind == FindingKind::manifest_size);
}

TEST_CASE_FIXTURE(WatchRig,
                  "an idle watch lists once to start, after lost events, and each minute") {
  start_with_each_executor();
  CHECK(first_listings == 1);
  pass(30s);
  CHECK(full_listings.load() == 0);
  scan_now();
  pass(1s);
  CHECK(full_listings.load() == 1);
  pass(3min);
  CHECK(full_listings.load() == 4);
}

TEST_CASE_FIXTURE(WatchRig, "the scrub reads each blob from the disk once, spread over its time") {
  Texts contents{"old weights", "old template"};
  for (char letter = 'a'; letter < 'a' + 30; ++letter) {
    contents.emplace_back(letter % 2 == 0 ? 5000 : 10, letter);
  }
  store.add_model("many", contents);
  options.scrub_time = 100min;
  start_with_each_executor();
  pass(50min);
  CHECK(paths_of(Kind::verified).size() > 4);
  CHECK(paths_of(Kind::verified).size() < 28);
  pass(50min);
  Texts read = paths_of(Kind::verified);
  CHECK(read.size() < 40);
  sort_unique(read);
  CHECK(read == blob_paths(contents));
  CHECK(std::ranges::count(disk->reads, platform::ReadMode::cached, &Read::mode) == 0);
}

TEST_CASE_FIXTURE(WatchRig, "the scrub makes up for the time that the machine slept") {
  options.scrub_time = std::chrono::days(700);
  start_with_each_executor();
  sleep_for(std::chrono::days(2000));
  pass(6min);
  CHECK(paths_of(Kind::verified) == blob_paths({"old weights", "old template"}));
}

TEST_CASE_FIXTURE(WatchRig,
                  "on battery the scrub pauses with one line, and arrivals are verified") {
  options.scrub_time = std::chrono::days(700);
  is_on_battery = true;
  start_with_each_executor();
  sleep_for(std::chrono::days(700));
  pass(20min);
  CHECK(disk->paths_read().empty());
  CHECK(paths_of(Kind::notice).size() == 1);
  begin_change();
  store.add_blob("new weights");
  pass(5s);
  CHECK(paths_of(Kind::verified) == blob_paths({"new weights"}));
  is_on_battery = false;
  pass(6min);
  CHECK(
      std::ranges::includes(paths_of(Kind::verified), blob_paths({"old weights", "old template"})));
}

TEST_CASE_FIXTURE(WatchRig, "the scrub reports bytes that only a read from the disk gives wrong") {
  options.scrub_time = 10min;
  start_with_each_executor();
  disk->after_read = [](const Read& read, std::span<std::byte> bytes) {
    if (read.mode == platform::ReadMode::direct && !bytes.empty() &&
        read.path.ends_with(OllamaStore::blob_path("old weights"))) {
      bytes[0] ^= std::byte{1};
    }
  };
  pass(30min);
  CHECK(damage().path == OllamaStore::blob_path("old weights"));
}

TEST_CASE_FIXTURE(WatchRig, "twenty damaged blobs are repaired with a few listings, not one each") {
  Texts contents;
  for (char letter = 'a'; letter < 'a' + 20; ++letter) {
    backup.write(std::string(1, letter), contents.emplace_back(10, letter));
  }
  store.add_model("many", contents);
  repair_from_backup();
  start_with_each_executor();
  for (const std::string& content : contents) {
    store.write(OllamaStore::blob_path(content), "0123456789");
  }
  pass(10s);
  CHECK(paths_of(Kind::repaired) == blob_paths(contents));
  CHECK(paths_of(Kind::verified) == blob_paths(contents));
  CHECK(full_listings.load() <= 4);
}

TEST_CASE_FIXTURE(WatchRig, "a failed repair is logged once, and succeeds when a source appears") {
  repair_from_backup();
  start_with_each_executor();
  store.write(OllamaStore::blob_path("old weights"), "bad weights");
  pass(20s);
  CHECK(std::ranges::count_if(events, [](const Event& event) {
          return event.message.starts_with("not repaired");
        }) == 1);
  backup.write("weights", "old weights");
  pass(20s);
  CHECK(paths_of(Kind::repaired) == blob_paths({"old weights"}));
  CHECK(store.read(OllamaStore::blob_path("old weights")) == "old weights");
}

TEST_CASE_FIXTURE(WatchRig,
                  "a quarantined blob is tried again, even if no event follows its move") {
  repair_from_backup();
  options.quarantine = true;
  start();
  store.write(OllamaStore::blob_path("old weights"), "bad weights");
  pass(1500ms);
  has_no_events = true;
  pass(3s);
  REQUIRE(paths_of(Kind::quarantined) == blob_paths({"old weights"}));
  backup.write("weights", "old weights");
  pass(20s);
  CHECK(paths_of(Kind::repaired) == blob_paths({"old weights"}));
}

TEST_CASE_FIXTURE(WatchRig, "a repair that hangs holds up neither a hash nor another repair") {
  backup.write("template", "old template");
  repair_from_backup();
  start();
  store.write(OllamaStore::blob_path("old weights"), "bad weights");
  pass(2100ms);
  hung_task.emplace();
  pass(1s);
  REQUIRE(*hung_task);
  begin_change();
  store.write(OllamaStore::blob_path("old template"), "bad template");
  pass(5s);
  CHECK(paths_of(Kind::repaired) == blob_paths({"old template"}));
  CHECK(paths_of(Kind::verified) == blob_paths({"old template"}));
}

// Nothing here waits on the fake clock, so the loop and the tasks race as they do in service.
TEST_CASE("a running watch with the system's clock verifies each model that arrives, and stops") {
  struct Counter : Listener {
    void on_event(const Event& event) override {
      verified += event.kind == Kind::verified ? 1 : 0;
      damaged += event.kind == Kind::damaged ? 1 : 0;
    }
    std::atomic<int> verified{0};
    std::atomic<int> damaged{0};
  } counter;
  const OllamaStore store;
  const std::stop_source stop;
  Watch watch({.keep_report = [](const Report&) { return std::vector<std::string>(); }},
              {std::nullopt, std::make_shared<FaultyDisk>(), std::make_shared<ThreadPool>(64),
               StopCondition(stop.get_token(), std::nullopt)},
              stores::plan_lookups({.paths = {store.path()}}), counter);
  std::thread loop(&Watch::run, &watch);
  const auto patience = Moment::clock::now() + 60s;
  for (int models = 1; models <= 10; ++models) {
    store.add_model("m" + std::to_string(models), {std::to_string(models)});
    while (counter.verified < models && Moment::clock::now() < patience) {
      std::this_thread::sleep_for(1ms);
    }
  }
  std::stop_source(stop).request_stop();
  loop.join();
  CHECK(counter.verified >= 10);
  CHECK(counter.damaged == 0);
}

TEST_SUITE_END();

}  // namespace
}  // namespace blobcheck::watch
