#include "repair/store_lock.h"

#include "repair/refusal.h"
#include "support/ollama_store.h"
#include "support/testing.h"

namespace blobcheck::repair {
namespace {

TEST_CASE("the directories that were made for the lock go with it, and no others") {
  const test::OllamaStore store;
  Inventory inventory = store.inventory();
  inventory.lock_directory = ".locks/.blobcheck";
  bool was_there = false;
  SUBCASE("made") {}
  SUBCASE("found") {
    store.make_directory(".locks/.blobcheck");
    was_there = true;
  }
  {
    StoreLock lock(inventory, {});
    CHECK(store.exists(".locks") == was_there);
    lock.take();
    CHECK(store.files(".locks") == Texts{".locks/.blobcheck/lock"});
  }
  CHECK(store.files().empty());
  CHECK(store.exists(".locks") == was_there);
  CHECK(store.exists(".locks/.blobcheck") == was_there);
}

TEST_CASE("after the stop the lock is tried once, and a refusal stands for the rest of the call") {
  const test::OllamaStore store;
  const Inventory inventory = store.inventory();
  const StopCondition met({}, std::chrono::seconds(0));
  StoreLock refused(inventory, met);
  {
    StoreLock first(inventory, met);
    first.take();
    CHECK_THROWS_AS(refused.take(), Refusal);
    CHECK_FALSE(met.is_given_up());
    CHECK(store.exists(".blobcheck/lock"));
  }
  CHECK_THROWS_AS(refused.take(), Refusal);
  CHECK_NOTHROW(StoreLock(inventory, met).take());
}

}  // namespace
}  // namespace blobcheck::repair
