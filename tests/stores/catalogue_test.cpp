#include "stores/catalogue.h"

#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::stores {
namespace {

TEST_CASE("a store, the folders above it and a link to it all mean that one store") {
  const test::Scratch home;
  home.make_folder(".ollama/models/blobs");
  home.make_folder(".ollama/models/manifests");
  home.link("alias", ".ollama/models");
  const auto found = find_stores(
      {home.path(), home.path(".ollama"), home.path(".ollama/models/"), home.path("alias")}, "");
  REQUIRE(found.size() == 1);
  CHECK(found[0]().root == home.path(".ollama/models"));
  CHECK(found[0]().kind == "ollama");
  CHECK(found[0]().findings.empty());
}

TEST_CASE("with no path, OLLAMA_MODELS names the store, even if it is not there") {
  const test::OllamaStore store;
  for (const std::string& path : {store.path(), store.path("absent")}) {
    const test::ScopedVariable chosen("OLLAMA_MODELS", path);
    const auto found = find_stores({}, "");
    REQUIRE(found.size() == 1);
    CHECK(found[0]().root == path);
  }
}

TEST_CASE("an absent path, a file, an empty folder and another project's manifests are no store") {
  const test::Scratch folder;
  const test::ScopedVariable chosen("OLLAMA_MODELS", folder.path("default"));
  folder.write("file", "");
  folder.make_folder("empty");
  folder.write("project/manifests/a/b/c/pod.yaml", "kind: Pod");
  for (const char* name : {"absent", "file", "empty", "project"}) {
    const Inventory inventory = test::inventory_of(folder.path(name));
    REQUIRE(test::kinds_of(inventory.findings) == "no-store");
    CHECK(test::contains(inventory.findings[0].message, folder.path(name)));
  }
}

TEST_CASE("an Ollama store that has lost its blob folder is still known by its models") {
  const test::OllamaStore store;
  store.add_model("m", {"weights"});
  store.remove("blobs");
  CHECK(store.inventory().kind == "ollama");
  CHECK(store.inventory().blobs.size() == 1);
}

TEST_CASE("a folder of digests is frozen unless the user says that it is generic") {
  const test::Scratch folder;
  folder.write(test::reference_digest("blob").hex, "blob");
  CHECK_FALSE(test::inventory_of(folder.path()).frozen_because.empty());
  CHECK(test::inventory_of(folder.path(), "generic").frozen_because.empty());
}

}  // namespace
}  // namespace blobcheck::stores
