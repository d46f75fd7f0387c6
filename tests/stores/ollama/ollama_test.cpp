#include <filesystem>

#include "base/text.h"
#include "stores/kind.h"
#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::stores::ollama {
namespace {

using namespace std::string_literals;
using test::OllamaStore;

struct StoreOfOne : OllamaStore {
  StoreOfOne() { add_blob("weights"); }

  // The models that use the blob of these bytes.
  [[nodiscard]] Texts users_of(const std::string& bytes) const {
    return inventory().models_of(blob_of(bytes));
  }
  [[nodiscard]] Blob blob_of(const std::string& bytes) const {
    for (const Blob& blob : inventory().blobs) {
      if (blob.digest == test::reference_digest(bytes)) {
        return blob;
      }
    }
    return {};
  }
  [[nodiscard]] std::string findings() const { return test::kinds_of(inventory().findings); }
  void add_list(const Texts& children) const {
    write(v2_tag, R"({"mediaType":"application/vnd.ollama.manifest.list.v2+json","manifests":[)" +
                      join(children, ",") + "]}");
  }

  const std::string text = manifest({"weights"});
  const std::string tag = tag_path("m");
  const std::string v2_tag = v2_tag_path("m");
  const Texts just_m{"m:latest"};
};

TEST_CASE_FIXTURE(StoreOfOne, "a manifest gives each blob its role and size, be it there or not") {
  write(tag, R"({"config":)" + layer("{}") + R"(,"layers":[)" + layer("weights") + "," +
                 layer("absent", "template") + "]}");
  CHECK(blob_of("{}").uses.at(0).role == "config");
  CHECK(blob_of("weights").uses.at(0).role == "model");
  CHECK(blob_of("absent").uses.at(0).role == "template");
  CHECK(blob_of("absent").uses.at(0).declared_size == 6);
  CHECK(blob_of("absent").path.text() == blob_path("absent"));
  CHECK(inventory().knows_every_use);
  CHECK(findings().empty());
}

struct StoreWithOrigins : StoreOfOne {
  [[nodiscard]] Texts created_models() const {
    Texts models;
    for (const Referrer& referrer : inventory().referrers) {
      if (referrer.origin().value().is_created_here) {
        models.push_back(referrer.model);
      }
    }
    return models;
  }
  void write_from(const std::string& name, const Path& source) const {
    std::string entry = layer("weights");
    entry.insert(1, fmt::format(R"("from":"{}",)", source.generic_string()));
    write(tag_path(name), R"({"layers":[)" + entry + "]}");
  }
  void make_older(const std::string& name, int hours) const {
    const auto time = std::filesystem::file_time_type::clock::now() - std::chrono::hours(hours);
    std::filesystem::last_write_time(path(name), time);
  }
};

TEST_CASE_FIXTURE(StoreWithOrigins,
                  "only a `from` that leads into this store marks a created model") {
  write(tag, text);
  write_from("blob", Path(path(blob_path("weights"))));
  write_from("derived", "m");
  write_from("publishers-blob", "/Users/publisher/.ollama/models/" + blob_path("weights"));
  write_from("publishers-base", "absent:7b");
  CHECK(created_models() == Texts{"blob:latest", "derived:latest"});
}

TEST_CASE_FIXTURE(StoreWithOrigins,
                  "a manifest that ends as `ollama create` ends it is of a created model") {
  const std::string compact = R"({"schemaVersion":2,"layers":[)" + layer("weights") + "]}";
  write(tag, compact);
  write(tag_path("quantized"), compact + '\n');
  CHECK(created_models() == Texts{"quantized:latest"});
}

TEST_CASE_FIXTURE(StoreWithOrigins,
                  "of equal manifests only the clearly oldest is no copy" * needs_posix()) {
  write(tag, text);
  write(tag + "-alias", text);
  CHECK(created_models().empty());
  write(tag_path("copy"), text);
  for (const std::string& name : {tag, tag + "-alias", StorePath(tag).parent().text()}) {
    make_older(name, 2);
  }
  CHECK(created_models() == Texts{"copy:latest"});
  make_older(StorePath(tag_path("copy")).parent().text(), 3);
  CHECK(created_models().size() == 3);
}

TEST_CASE_FIXTURE(StoreOfOne, "a name in both trees is one model, with the blobs of both") {
  write(tag, text);
  write(v2_tag, manifest({"newer"}));
  CHECK(inventory().models.size() == 1);
  CHECK(users_of("weights") == just_m);
  CHECK(users_of("newer") == just_m);
}

TEST_CASE_FIXTURE(StoreOfOne, "a host with a port is read as each tree spells it" * needs_posix()) {
  write("manifests/127.0.0.1:5000/me/a/v1", text);
  write("manifests-v2/127.0.0.1%3A5000/me/b/v1", text);
  CHECK(users_of("weights") == Texts{"127.0.0.1:5000/me/a:v1", "127.0.0.1:5000/me/b:v1"});
}

TEST_CASE_FIXTURE(StoreOfOne,
                  "a v2 tag may be a link to its manifest blob, a hard link or a copy") {
  add_blob(text);
  std::vector<StorePath> manifest_aliases{StorePath(v2_tag)};
  POSIX_SUBCASE("link") {
    link(v2_tag, "../../../../" + blob_path(text));
    manifest_aliases = {};
  }
  SUBCASE("hard link") {
    hard_link(v2_tag, blob_path(text));
  }
  SUBCASE("copy") {
    write(v2_tag, text);
  }
  CHECK(blob_of(text).is_manifest);
  CHECK(blob_of(text).manifest_aliases == manifest_aliases);
  CHECK(users_of(text) == just_m);
  CHECK(users_of("weights") == just_m);
  CHECK_FALSE(blob_of("weights").is_manifest);
  CHECK(findings().empty());
}

TEST_CASE_FIXTURE(StoreOfOne,
                  "a corrupt manifest blob still belongs to its v2 tag, and hides its uses") {
  const std::string zeros(text.size(), '\0');
  write(blob_path(text), zeros);
  POSIX_SUBCASE("link") {
    link(v2_tag, "../../../../" + blob_path(text));
  }
  SUBCASE("hard link") {
    hard_link(v2_tag, blob_path(text));
  }
  SUBCASE("copy") {
    write(v2_tag, zeros);
  }
  CHECK(users_of(text) == just_m);
  CHECK(blob_of(text).is_unread_manifest);
  CHECK_FALSE(inventory().knows_every_use);
}

TEST_CASE_FIXTURE(StoreOfOne, "a corrupt copy is tied to no blob if two could be its original") {
  const std::string zeros(text.size(), '\0');
  write(blob_path(text), zeros);
  write(blob_path("another"), zeros);
  write(v2_tag, zeros);
  CHECK(blob_of(text).manifest_aliases.empty());
  CHECK(blob_of("another").manifest_aliases.empty());
  CHECK(findings() == "manifest-invalid");
}

TEST_CASE_FIXTURE(StoreOfOne, "a list needs the children that are here, or else one of them") {
  const std::string other = manifest({"for another runner"});
  add_list({layer(text), layer(other)});
  CHECK(users_of(text) == just_m);
  CHECK(users_of(other).empty());
  add_blob(other);
  CHECK(users_of(text).empty());
  CHECK(users_of("for another runner") == just_m);
}

TEST_CASE_FIXTURE(StoreOfOne, "an inline child is here only if a blob is that it does not share") {
  add_blob("shared");
  add_list({manifest({"shared", "absent"}), manifest({"shared", "weights"})});
  CHECK(users_of("weights") == just_m);
  CHECK(users_of("absent").empty());
}

TEST_CASE_FIXTURE(StoreOfOne, "a tag that Ollama cannot read is invalid, and spares the others") {
  write(tag_path("intact"), text);
  SUBCASE("no blob") {
    write(tag, "{}");
  }
  SUBCASE("an empty list of layers") {
    write(tag, R"({"layers":[]})");
  }
  POSIX_SUBCASE("pipe") {
    make_pipe(tag);
  }
  POSIX_SUBCASE("dangling link") {
    link(tag, "nowhere");
  }
  SUBCASE("other algorithm") {
    write(tag, R"({"config":{"digest":"sha512:)" + std::string(128, 'a') + R"("}})");
  }
  SUBCASE("over the limit") {
    write(tag, text);
    std::filesystem::resize_file(path(tag), kMaxManifestBytes + 1);
    CHECK(test::contains(inventory().findings.at(0).message, "64 MiB"));
  }
  REQUIRE(findings() == "manifest-invalid");
  CHECK(inventory().findings[0].path == tag);
  CHECK(inventory().findings[0].models == just_m);
  CHECK(users_of("weights") == Texts{"intact:latest"});
}

TEST_CASE_FIXTURE(StoreOfOne,
                  "trailing bytes are a quirk in the old tree, and invalid in the new") {
  write(tag, text + "x");
  CHECK(findings() == "manifest-quirk");
  remove(tag);
  write(v2_tag, text + "x");
  CHECK(findings() == "manifest-invalid");
}

TEST_CASE_FIXTURE(StoreOfOne,
                  "a digest that is spelled with a dash is a quirk, and names its blob") {
  write(tag, std::string(text).replace(text.find("sha256:"), 7, "sha256-"));
  CHECK(findings() == "manifest-quirk");
  CHECK(users_of("weights") == just_m);
}

TEST_CASE_FIXTURE(StoreOfOne, "a blob whose file has the old spelling is not missing") {
  remove(blob_path("weights"));
  write("blobs/" + test::reference_digest("weights").text(), "weights");
  write(tag, text);
  CHECK(inventory().blobs.size() == 1);
  CHECK(users_of("weights") == just_m);
}

TEST_CASE_FIXTURE(StoreOfOne, "junk is stray or partial, and is neither a blob nor a model") {
  for (const std::string& file :
       {"blobs/notes"s, tag + "~", "manifests/.DS_Store"s, tag + "/deep"}) {
    write(file, "x");
  }
  write(blob_path("next") + "-partial", "x");
  write("blobs/.blobcheck/quarantine/held", "x");
  CHECK(findings() == "stray partial stray stray stray");
  CHECK(inventory().blobs.size() == 1);
  CHECK(inventory().models.empty());
}

TEST_CASE_FIXTURE(StoreOfOne, "a download must be removed only if its record is corrupt") {
  write(blob_path("next") + "-partial-0", R"({"N":0})");
  CHECK(inventory().advice.before_refetch.empty());
  write(blob_path("next") + "-partial-0", "");
  CHECK(inventory().advice.before_refetch.at(test::reference_digest("next").hex).purpose ==
        Step::Purpose::prepare);
}

TEST_CASE_FIXTURE(StoreOfOne,
                  "a blob directory on a drive that is not mounted makes no blob missing" *
                      needs_posix()) {
  write(tag, text);
  remove("blobs");
  link("blobs", path("not-mounted"));
  REQUIRE(findings() == "unreadable");
  CHECK(inventory().findings[0].models == just_m);
  CHECK(inventory().blobs.empty());
}

}  // namespace
}  // namespace blobcheck::stores::ollama
