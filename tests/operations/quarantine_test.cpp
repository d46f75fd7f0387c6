#include "operations/quarantine.h"

#include "operations/check.h"
#include "support/ollama_store.h"
#include "support/testing.h"

namespace blobcheck::operations {
namespace {

struct StoreWithQuarantine {
  StoreWithQuarantine() { store.add_model("m", {"first", "second"}); }

  void spoil_and_move(const std::string& content, const std::string& bytes) const {
    store.write(test::OllamaStore::blob_path(content), bytes);
    check(runtime, {.stores = request.stores, .quarantine = true});
  }

  const test::OllamaStore store;
  const Runtime runtime{{}};
  const QuarantineRequest request{.stores = {.paths = {store.path()}}};
};

TEST_CASE_FIXTURE(StoreWithQuarantine, "a purge spares what came after the user agreed") {
  spoil_and_move("first", "seen");
  const QuarantineReport agreed = list_quarantine(runtime, request);
  spoil_and_move("second", "unseen");
  CHECK(purge_quarantine(runtime, request, agreed).stores.at(0).entries.size() == 1);
  const auto left = list_quarantine(runtime, request).stores.at(0).entries;
  REQUIRE(left.size() == 1);
  CHECK(store.read(left[0].path.text()) == "unseen");
}

TEST_CASE_FIXTURE(StoreWithQuarantine, "the newest copy is restored, and an older one stays") {
  spoil_and_move("first", "older");
  spoil_and_move("first", "newer");
  const auto entries = restore_from_quarantine(runtime, request).stores.at(0).entries;
  REQUIRE(entries.size() == 2);
  CHECK(entries[0].fate == QuarantineEntry::Fate::older_copy_stays);
  CHECK(entries[1].fate == QuarantineEntry::Fate::restored);
  CHECK(store.read(entries[0].path.text()) == "older");
  CHECK(store.read(test::OllamaStore::blob_path("first")) == "newer");
}

}  // namespace
}  // namespace blobcheck::operations
