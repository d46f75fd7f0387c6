#include "stores/catalogue.h"

#include "stores/skipped_paths.h"
#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::stores {
namespace {

StopCondition overdue_condition() {
  return {{}, -2 * StopCondition::kUntilOverdue};
}

TEST_CASE("a store, the directories above it and a symlink to it all mean that one store" *
          needs_posix()) {
  const test::Scratch home;
  home.make_directory(".ollama/models/blobs");
  home.make_directory(".ollama/models/manifests");
  home.link("alias", ".ollama/models");
  auto found = find_stores({.paths = {home.path(), home.path(".ollama"),
                                      home.path(".ollama/models/"), home.path("alias")}});
  std::erase_if(found, [](const Store& store) { return store.is_optional; });
  REQUIRE(found.size() == 1);
  CHECK(found[0].read({}).root == home.path(".ollama/models"));
  CHECK(found[0].read({}).kind == "ollama");
  CHECK(found[0].read({}).findings.empty());
  CHECK(found[0].find_skipped({}).empty());
}

TEST_CASE("with no path, OLLAMA_MODELS names the store, even if it is not there") {
  const test::OllamaStore store;
  for (const std::string& path : {store.path(), store.path("absent")}) {
    const test::ScopedVariable chosen("OLLAMA_MODELS", path);
    const auto found = find_stores({});
    REQUIRE(found.size() == 1);
    CHECK(found[0].read({}).root == path);
  }
}

TEST_CASE(
    "an absent path, a file, an empty directory and another project's manifests are no store") {
  const test::Scratch directory;
  const test::ScopedVariable chosen("OLLAMA_MODELS", directory.path("default"));
  directory.write("file", "");
  directory.make_directory("empty");
  directory.write("project/manifests/a/b/c/pod.yaml", "kind: Pod");
  for (const char* name : {"absent", "file", "empty", "project"}) {
    const Inventory inventory = test::inventory_of(directory.path(name));
    REQUIRE(test::kinds_of(inventory.findings) == "no-store");
    CHECK(test::contains(inventory.findings[0].message, directory.path(name)));
  }
}

TEST_CASE("an Ollama store that has lost its blob directory is still known by its models") {
  const test::OllamaStore store;
  store.add_model("m", {"weights"});
  store.remove("blobs");
  CHECK(store.inventory().kind == "ollama");
  CHECK(store.inventory().blobs.size() == 1);
}

TEST_CASE("a directory of digests is frozen unless the user says that it is generic") {
  const test::Scratch directory;
  directory.write(test::reference_digest("blob").hex, "blob");
  CHECK_FALSE(test::inventory_of(directory.path()).read_only_reason.empty());
  CHECK(test::inventory_of(directory.path(), "generic").read_only_reason.empty());
}

TEST_CASE("a plain directory says that it was read as one, but only if it has blobs") {
  const test::Scratch directory;
  CHECK(test::inventory_of(directory.path(), "generic").notes.empty());
  directory.write(test::reference_digest("blob").hex, "blob");
  CHECK(test::contains(test::inventory_of(directory.path()).notes.at(0), "plain directory"));
}

TEST_CASE("each named path has a look-up of its own, and only that resolves a way up" *
          needs_posix()) {
  const test::Scratch top;
  top.write("disk/image/oci-layout", "{}");
  top.make_directory("disk/inner");
  top.link("link", "disk/inner");
  const Lookups lookups = plan_lookups({.paths = {top.path("link/../image"), top.path("disk/")}});
  REQUIRE(lookups.each.size() == 2);
  CHECK_FALSE(lookups.if_none_is_found);
  CHECK(lookups.each[0].location == top.path("link/../image"));
  CHECK(lookups.each[0].find({}).at(0).root == top.path("disk/image"));
  CHECK(lookups.each[1].location.string() == top.path("disk"));
}

TEST_CASE(
    "the look-up of a file answers once for the files named beside it, and for nothing else") {
  const test::Scratch top;
  std::vector<Path> paths;
  for (const char* const name : {"a.gguf", "b.gguf", "notes.txt", "inner/c.gguf"}) {
    top.write(name, "x");
    paths.emplace_back(top.path(name));
  }
  paths.insert(paths.end(), {top.path("inner"), top.path("absent.gguf")});
  const std::vector<Lookup> each = plan_lookups({.paths = paths}).each;
  CHECK_FALSE(each[1].take_known());
  CHECK(each[0].find({}).at(0).models_named() == Texts{"a.gguf"});
  CHECK(each[1].take_known().value().models_named() == Texts{"b.gguf"});
  CHECK(each[2].take_known().value().read({}).findings.at(0).kind == FindingKind::no_store);
  for (const std::size_t unknown : {1U, 3U, 4U, 5U}) {
    CHECK_FALSE(each[unknown].take_known());
  }
}

TEST_CASE("a named file is read without the list's other files, unless all of them are asked for") {
  const test::Scratch top;
  const std::string hex = test::reference_digest("x").hex;
  top.write("a.gguf", "x");
  top.write("b.gguf", "x");
  top.write("SHA256SUMS", fmt::format("{0}  a.gguf\n{0}  b.gguf\n{0}  absent.gguf\n", hex));
  const Store store = find_stores({.paths = {top.path("a.gguf")}}).at(0);
  ReadContext narrow;
  narrow.is_wanted = [](const std::string& model) { return model == "a.gguf"; };
  const Inventory inventory = store.read(narrow);
  REQUIRE(inventory.blobs.size() == 1);
  CHECK(inventory.blobs[0].path.text() == "a.gguf");
  CHECK(inventory.undigested.empty());
  CHECK(store.read({}).blobs.size() == 3);
}

TEST_CASE("no kind of store is read once the condition is overdue") {
  const std::string hex = test::reference_digest("blob").hex;
  for (const std::string& file :
       Texts{"blobs/.keep", "oci-layout", "models--a--b/refs/main", "lfs/objects/x",
             "docker/registry/v2/x", ".cache/huggingface/download/x", hex}) {
    INFO(file);
    const test::Scratch directory;
    directory.write(file, "");
    if (file.starts_with("blobs")) {
      directory.make_directory("manifests");
    }
    const Store store = test::store_at(directory.path());
    CHECK_FALSE(store.read({}).kind.empty());
    CHECK_THROWS_AS(store.read(overdue_condition()), Stopped);
    CHECK_THROWS_AS(find_stores({.paths = {directory.path()}}, overdue_condition()), Stopped);
  }
}

TEST_CASE("the search around a store runs when it is asked for, and says if the run ended it") {
  const test::OllamaStore directory;
  const std::vector<CheckedStore> checked{{test::store_at(directory.path()), "ollama"}};
  directory.write("later/oci-layout", "{}");
  const std::vector<Finding> whole = skipped_path_notices(checked, {}).at(0);
  REQUIRE(whole.size() == 1);
  CHECK(whole[0].path == "later");

  const std::vector<Finding> cut = skipped_path_notices(checked, overdue_condition()).at(0);
  REQUIRE(cut.size() == 1);
  CHECK(cut[0].message == unfinished_search_notice(directory.path()).message);
}

}  // namespace
}  // namespace blobcheck::stores
