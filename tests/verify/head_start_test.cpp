#include "verify/head_start.h"

#include <atomic>
#include <future>

#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::verify {
namespace {

struct ListedBlobs : test::Rig {
  ListedBlobs() {
    settings.fewest_skimmed_files = 1;
    settings.jobs = 2;
    store.add_model("m", {"first", "second"});
  }

  // The head start gets both blobs, and reads "first" wrongly if told to.
  StoreReport check_after_head_start(bool misreads = false) {
    const engine::Context context = begin_run();
    auto head_start = std::make_unique<HeadStart>(store.path(), context);
    std::atomic<int> reads = 0;
    std::promise<void> both_read;
    disk.after_read = [&](const test::Read& /*read*/, std::span<std::byte> bytes) {
      bytes[0] = misreads && bytes.size() == 5 ? std::byte{0} : bytes[0];
      if (++reads == 2) {
        both_read.set_value();
      }
    };
    stores::Reading reading;
    reading.on_listed = std::bind_front(&HeadStart::hear_of, head_start.get());
    inventory = store.as_store().read(reading);
    both_read.get_future().wait();
    head_start->end();
    disk.after_read = nullptr;
    change_inventory();
    Checker checker(store.as_store(), inventory, scope, context);
    checker.take_over(std::move(head_start));
    return checker.check();
  }

  Inventory inventory;
  std::function<void()> change_inventory = [] {};
};

TEST_CASE_FIXTURE(ListedBlobs, "what was skimmed beside the listing is not read again") {
  const StoreReport report = check_after_head_start();
  CHECK(report.blobs == BlobCounts{.verified = 2});
  CHECK(report.bytes_read == 11);
  CHECK(disk.reads.size() == 2);
}

TEST_CASE_FIXTURE(ListedBlobs, "damage that a head start meets is told as ever") {
  overwrite("first", "firsT");
  CHECK(test::kinds_of(check_after_head_start().findings) == "digest-mismatch");
}

TEST_CASE_FIXTURE(ListedBlobs, "a head start's wrong read is not forgotten") {
  CHECK(test::kinds_of(check_after_head_start(true).findings) == "unstable");
}

TEST_CASE_FIXTURE(ListedBlobs,
                  "a head start's wrong read counts for a blob of a named format too") {
  change_inventory = [&] {
    for (Blob& blob : inventory.blobs) {
      blob.format = ModelFormat::gguf;
    }
  };
  CHECK(check_after_head_start(true).blobs.verified == 1);
}

TEST_CASE_FIXTURE(ListedBlobs, "a blob that was mended after the head start is sound") {
  overwrite("first", "firs");
  change_inventory = [&] { overwrite("first", "first"); };
  CHECK(check_after_head_start().blobs == BlobCounts{.verified = 2});
}

TEST_CASE_FIXTURE(ListedBlobs, "a head start vouches for no other digest than the name's") {
  change_inventory = [&] { inventory.blobs.at(0).digest = test::reference_digest("other"); };
  CHECK(check_after_head_start().blobs == BlobCounts{.verified = 1, .damaged = 1});
}

}  // namespace
}  // namespace blobcheck::verify
