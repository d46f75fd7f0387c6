#include "stores/huggingface/hub.h"
#include "stores/huggingface/tree.h"
#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::stores::huggingface {
namespace {

TEST_CASE("a revision may name a file in a directory, and none outside itself") {
  const auto tree_with = [](const std::string& file) {
    return parse_tree(R"({"format_version":1,"files":{")" + file + "\":{}}}");
  };
  CHECK(tree_with("a/..b").value().contains("a/..b"));
  CHECK_THROWS_AS(tree_with("a/../../b"), InvalidMetadata);
  CHECK_THROWS_AS(tree_with("/b"), InvalidMetadata);
  CHECK_THROWS_AS(tree_with(""), InvalidMetadata);
}

TEST_CASE("a snapshot's symlink must lead to the blob that its revision lists" * needs_posix()) {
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

TEST_CASE("the token is read when it is asked for, and dropped if no header could carry it") {
  const test::Scratch cache;
  const test::ScopedVariable first("HF_TOKEN", std::nullopt);
  const test::ScopedVariable second("HUGGING_FACE_HUB_TOKEN", std::nullopt);
  const test::ScopedVariable file("HF_TOKEN_PATH", cache.path("token"));
  cache.write("token", "made-up\n");
  CHECK(hubs::huggingface::users_token() == "made-up");
  cache.write("token", "two\nlines");
  CHECK(hubs::huggingface::users_token().empty());
}

TEST_CASE("the lock goes where hf does not take it for a repo or a download") {
  const test::Scratch top;
  top.make_directory("cache/models--a--b");
  top.make_directory("local/.cache/huggingface/download");
  CHECK(test::inventory_of(top.path("cache")).lock_directory == StorePath(".locks"));
  CHECK(test::inventory_of(top.path("local")).lock_directory ==
        StorePath(".cache/huggingface/.blobcheck"));
}

TEST_CASE("a download's record cannot name the directory above") {
  const test::Scratch directory;
  directory.write(".cache/huggingface/download/...metadata",
                  std::string(40, 'c') + "\n" + std::string(64, 'a') + "\n0\n");
  CHECK(test::inventory_of(directory.path()).blobs.empty());
}

}  // namespace
}  // namespace blobcheck::stores::huggingface
