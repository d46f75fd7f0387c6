// Guards in the readers and in merging that no test beside them shows.
#include "report/merge.h"
#include "stores/huggingface/tree.h"
#include "stores/json_text.h"
#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck {
namespace {

// Of a store with no models, so that only the missing part can show a gap.
Report clean_half(std::uint64_t index) {
  return {.shard = Shard{index, 2}, .stores = {{.path = "/store"}}};
}

TEST_CASE("a missing shard rules out a clean merge even where no model needs it") {
  CHECK(report::merge({clean_half(0), clean_half(1)}).verdict() == Verdict::clean);
  CHECK(report::merge({clean_half(0)}).verdict() == Verdict::incomplete);
}

TEST_CASE("an error in one part rules out a clean merge, and a warning does not") {
  Report second = clean_half(1);
  second.warnings = {"slow"};
  CHECK(report::merge({clean_half(0), second}).verdict() == Verdict::clean);
  second.errors = {"not written"};
  CHECK(report::merge({clean_half(0), second}).verdict() == Verdict::incomplete);
}

TEST_CASE("a revision may name a file in a folder, and none outside itself") {
  const auto tree_with = [](const std::string& file) {
    return stores::huggingface::parse_tree(R"({"format_version":1,"files":{")" + file + "\":{}}}");
  };
  CHECK(tree_with("a/..b").value().contains("a/..b"));
  CHECK_THROWS_AS(tree_with("a/../../b"), stores::InvalidMetadata);
  CHECK_THROWS_AS(tree_with("/b"), stores::InvalidMetadata);
}

TEST_CASE("a snapshot's link must lead to the blob that its revision lists") {
  const auto hex_of = [](const char* bytes) { return test::reference_digest(bytes).hex; };
  const std::string commit(40, 'c');
  for (const std::string linked : {"right", "other"}) {
    const test::Scratch cache;
    cache.write("models--a--b/trees/" + commit + ".json",
                R"({"format_version":1,"files":{"f":{"lfs_sha256":")" + hex_of("right") + "\"}}}");
    cache.write("models--a--b/blobs/" + hex_of(linked.c_str()), linked);
    cache.link("models--a--b/snapshots/" + commit + "/f", "../../blobs/" + hex_of(linked.c_str()));
    CHECK(test::kinds_of(test::inventory_of(cache.path()).findings) ==
          (linked == "right" ? "" : "manifest-invalid"));
  }
}

}  // namespace
}  // namespace blobcheck
