#include "stores/generic.h"

#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::stores::generic {
namespace {

std::optional<Digest> digest_in(const StorePath& path) {
  return digest_in_name(path.parent().name(), path.name());
}

TEST_CASE("a path names a digest in just the four known ways") {
  const Digest digest = test::reference_digest("blob");
  const std::string& hex = digest.hex;
  for (const std::string& path :
       {hex, "a/b/sha256-" + hex, "objects/" + hex.substr(0, 2) + "/" + hex.substr(2)}) {
    CHECK(digest_in(StorePath(path)) == digest);
  }
  CHECK(digest_in_name("", "sha256:" + hex) == digest);
  for (const std::string& path :
       {hex + ".tmp", hex.substr(1), "md5-" + hex, hex + "/data", "abc/" + hex.substr(2)}) {
    CHECK_FALSE(digest_in(StorePath(path)));
  }
}

TEST_CASE(
    "blobs are found at any depth, but not in quarantine or through a symlink to a directory" *
    needs_posix()) {
  const test::Scratch directory;
  const std::string hex = test::reference_digest("blob").hex;
  directory.write("a/b/c/" + hex, "blob");
  directory.write(".blobcheck/quarantine/" + hex, "blob");
  directory.write("notes", "");
  directory.link("loop", ".");
  LeftOut left_out;
  Builder builder(directory.path(), "generic", {});
  files::DirectoryContents contents;
  add_blobs(builder, left_out, contents);
  const Inventory inventory = std::move(builder).finish(false);
  CHECK(left_out.symlinks == std::vector<StorePath>{"loop"});
  REQUIRE(inventory.blobs.size() == 1);
  CHECK(inventory.blobs[0].path.text() == "a/b/c/" + hex);
  CHECK(test::kinds_of(inventory.findings) == "stray stray");
  CHECK_FALSE(inventory.knows_every_use);
}

}  // namespace
}  // namespace blobcheck::stores::generic
