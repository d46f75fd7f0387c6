#include "watch/merge.h"

#include "support/bytes.h"
#include "support/ollama_store.h"
#include "support/testing.h"
#include "watch/scan.h"

namespace blobcheck::watch {
namespace {

using namespace test;

// All that a merge must get right, in an order that does not depend on the reader's.
Texts contents_of(const Inventory& inventory) {
  Texts lines;
  for (const Blob& blob : inventory.blobs) {
    lines.push_back(fmt::format("blob {} {} {} {}", blob.path, blob.is_manifest,
                                blob.format.has_value(), blob.manifest_aliases.size()));
    for (const Use& use : blob.uses) {
      const Referrer& referrer = inventory.referrers.at(use.referrer);
      lines.push_back(
          fmt::format("use {} {} {} {}", blob.path, referrer.model, referrer.path, use.role));
    }
  }
  for (const Model& model : inventory.models) {
    lines.push_back(fmt::format("model {} {}", model.key, model.revisions.size()));
  }
  for (const UndigestedFile& file : inventory.undigested) {
    lines.push_back(fmt::format("undigested {} {}", file.path,
                                inventory.referrers.at(file.uses.at(0).referrer).path));
  }
  for (const Finding& finding : inventory.findings) {
    lines.push_back(fmt::format("{} {}", name_of(finding.kind), finding.path));
  }
  for (const MetadataFile& file : inventory.metadata) {
    lines.push_back("metadata " + file.path.text());
  }
  std::ranges::sort(lines);
  return lines;
}

class Merger {
 public:
  explicit Merger(const Scratch& directory)
      : store_(store_at(directory.path())), kept_(store_.read({})) {}

  // Whether these paths could be merged. If so, the result must be what a full listing gives.
  bool merges(const Texts& changed) {
    std::set<StorePath> paths;
    for (const std::string& path : changed) {
      paths.emplace(path);
    }
    stores::ReadContext reading;
    reading.only = parts_with(store_, paths);
    if (reading.only.empty()) {
      return false;
    }
    Inventory found = store_.read(reading);
    PartMerge merge(reading.only, found);
    if (!merge.fits(kept_)) {
      return false;
    }
    std::move(merge).apply_to(kept_);
    CHECK(contents_of(kept_) == contents_of(store_.read({})));
    return true;
  }

 private:
  stores::Store store_;
  Inventory kept_;
};

TEST_CASE("blobs, downloads and tags that come to an Ollama store merge into a full listing") {
  const OllamaStore store;
  store.add_model("old", {"weights", "template"});
  Merger merger(store);
  const std::string blob = OllamaStore::blob_path("new weights");
  store.write(blob + "-partial", "new");
  CHECK(merger.merges({blob + "-partial"}));
  store.remove(blob + "-partial");
  store.add_blob("new weights");
  CHECK(merger.merges({blob, blob + "-partial"}));
  store.add_model("new", {"new weights", "template"});
  CHECK(merger.merges({StorePath(OllamaStore::tag_path("new")).parent().text()}));
  store.add_model("old", {"new weights"});
  CHECK(merger.merges({OllamaStore::tag_path("old")}));
}

TEST_CASE(
    "a tag that copies a manifest blob, or names a list's child, merges into a full listing") {
  const OllamaStore store;
  const std::string manifest = OllamaStore::manifest({"weights"});
  const std::string second = OllamaStore::manifest({"other weights"});
  const std::string list =
      fmt::format(R"({{"schemaVersion":2,"manifests":[{},{}]}})",
                  OllamaStore::layer("a child that is not here"), OllamaStore::layer(second));
  for (const std::string& bytes : Texts{"weights", "other weights", manifest, second, list}) {
    store.add_blob(bytes);
  }
  Merger merger(store);
  store.write(OllamaStore::v2_tag_path("copy"), manifest);
  CHECK(merger.merges({OllamaStore::v2_tag_path("copy")}));
  store.write(OllamaStore::v2_tag_path("list"), list);
  CHECK(merger.merges({OllamaStore::v2_tag_path("list")}));
}

TEST_CASE("what has vanished, is invalid, or lies in no part is left to a full listing") {
  const OllamaStore store;
  store.add_model("a", {"weights"});
  store.add_model("b", {"weights"});
  store.add_blob("orphan");
  Merger merger(store);
  CHECK_FALSE(merger.merges({"blobs"}));
  store.remove(OllamaStore::blob_path("orphan"));
  CHECK_FALSE(merger.merges({OllamaStore::blob_path("orphan")}));
  store.write(OllamaStore::tag_path("a"), "{");
  CHECK_FALSE(merger.merges({OllamaStore::tag_path("a")}));
  store.remove(OllamaStore::tag_path("b"));
  CHECK_FALSE(merger.merges({OllamaStore::tag_path("b")}));
}

TEST_CASE("a tag that leaves a corrupt manifest blob is left to a full listing" * needs_posix()) {
  const OllamaStore store;
  const std::string tag = OllamaStore::v2_tag_path("m");
  store.write(OllamaStore::blob_path("a manifest"), "corrupt");
  store.link(tag, store.path(OllamaStore::blob_path("a manifest")));
  store.add_blob("weights");
  Merger merger(store);
  store.remove(tag);
  store.write(tag, OllamaStore::manifest({"weights"}));
  CHECK_FALSE(merger.merges({tag}));
}

TEST_CASE("a cache's repo merges into a full listing, unless the repos share blobs" *
          needs_posix()) {
  const Scratch cache;
  const auto add_file = [&](const std::string& repo, const std::string& name) {
    const std::string hex = reference_digest(name).hex;
    std::string path =
        fmt::format("models--org--{}/snapshots/{}/{}", repo, std::string(40, 'c'), name);
    cache.write(fmt::format("models--org--{}/blobs/{}", repo, hex), name);
    cache.link(path, "../../blobs/" + hex);
    return path;
  };
  add_file("a", "1.json");
  add_file("b", "2.json");
  Merger merger(cache);
  CHECK(merger.merges({add_file("a", "0.json")}));
  CHECK(merger.merges({add_file("c", "3.json")}));
  const std::string undigested = StorePath(add_file("a", "4.json")).parent().text() + "/plain.txt";
  cache.write(undigested, "text");
  CHECK(merger.merges({undigested}));
  cache.make_directory("blobs");
  CHECK_FALSE(merger.merges({add_file("a", "5.json")}));
}

}  // namespace
}  // namespace blobcheck::watch
