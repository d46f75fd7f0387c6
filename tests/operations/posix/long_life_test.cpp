// One process must be able to make these calls for months.
#include <malloc.h>

#include "operations/check.h"
#include "operations/quarantine.h"
#include "support/rig.h"
#include "support/testing.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
extern "C" std::size_t sanitizers_heap_bytes() asm("__sanitizer_get_current_allocated_bytes");
#endif

namespace blobcheck::operations {
namespace {

std::size_t heap_bytes() {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return sanitizers_heap_bytes();
#else
  return mallinfo2().uordblks + mallinfo2().hblkhd;
#endif
}

std::size_t entries_in(const char* directory) {
  return platform::Directory::open(directory).list().size();
}

// Requests a stop as soon as a blob is opened.
struct CancellingDisk : platform::Disk {
  std::unique_ptr<platform::Reader> open(const Path& path, platform::ReadMode mode) override {
    stop.request_stop();
    return Disk::open(path, mode);
  }

  std::stop_source stop;
};

struct LongLife {
  void cycle(int number) {
    // Now and then one that is large enough for checkpoints and for more threads.
    const std::string weights = random.bytes(number % 50 == 0 ? 5 * kMiB : 20 * kKiB);
    const std::string path = test::OllamaStore::blob_path(weights);
    store.add_model("m", {weights, "params"});
    backup.write("weights", weights);
    REQUIRE(check(runtime, request).verdict() == Verdict::clean);

    disk->stop = {};
    REQUIRE(check(runtime, request, {disk->stop.get_token()}).verdict() == Verdict::incomplete);

    store.write(path, test::with_bit_flipped(weights, random.below(weights.size())));
    REQUIRE(check(runtime, request).verdict() == Verdict::damaged);

    Request repairing = request;
    repairing.repair = {.from = {backup.path()}, .offline = true};
    REQUIRE(repair(runtime, repairing).verdict() == Verdict::clean);
    REQUIRE((store.read(path) == weights));
    REQUIRE(purge_quarantine(runtime, {request.stores}).stores.at(0).entries.size() == 1);
    store.remove(path);
  }

  test::OllamaStore store;
  test::Scratch backup;
  test::Scratch state;
  test::Random random{1};
  std::shared_ptr<CancellingDisk> disk = std::make_shared<CancellingDisk>();
  Runtime runtime{{state.path(), disk}};
  Request request{.stores = {{store.path()}}, .reading = {.quick = true, .jobs = 3}};
};

TEST_CASE_FIXTURE(LongLife,
                  "1,000 cycles of check, cancel, damage, repair and replace leak nothing" *
                      doctest::test_suite("long")) {
  constexpr int kWarmUp = 101;
  for (int number = 0; number < kWarmUp; ++number) {
    cycle(number);
  }
  const std::size_t bytes = heap_bytes();
  const std::size_t descriptors = entries_in("/proc/self/fd");
  for (int number = kWarmUp; number < 1000; ++number) {
    cycle(number);
  }
  MESSAGE("heap: ", bytes, " bytes after ", kWarmUp, " cycles, ", heap_bytes(), " after 1000");
  CHECK(heap_bytes() < bytes + 128 * kKiB);
  CHECK(entries_in("/proc/self/fd") == descriptors);
  CHECK(entries_in("/proc/self/task") < 24);
  CHECK_FALSE(runtime.has_stuck_work());
}

}  // namespace
}  // namespace blobcheck::operations
