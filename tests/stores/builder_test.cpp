#include <atomic>
#include <future>
#include <set>

#include "base/text.h"
#include "stores/builder.h"
#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::stores {
namespace {

ReadContext on_four_threads(ThreadPool& pool) {
  ReadContext reading;
  reading.threads = {&pool, 4};
  return reading;
}

std::vector<std::string> lines_of(const Inventory& inventory) {
  std::vector<std::string> lines{inventory.knows_every_use ? "all uses" : "some uses"};
  const auto add = [&](const auto& file, const std::string& more) {
    lines.push_back(fmt::format("{} {}", file.path, more));
    for (const Use& use : file.uses) {
      lines.push_back(inventory.referrers.at(use.referrer).path.text());
    }
  };
  for (const Blob& blob : inventory.blobs) {
    add(blob, blob.digest.text() + blob.quarantine_parent.text());
  }
  for (const UndigestedFile& file : inventory.undigested) {
    add(file, "");
    if (file.once_known) {
      add(*file.once_known, "once known");
    }
  }
  for (const Finding& finding : inventory.findings) {
    lines.push_back(finding.path);
  }
  for (const Model& model : inventory.models) {
    lines.push_back(fmt::format("{} {}", model.name, model.revisions.size()));
  }
  return lines;
}

class HubCache : public test::Scratch {
 public:
  // With `payload`, the repo's blob is only a link into the shared directory.
  void add_file(const std::string& repo, const std::string& name, const std::string& bytes,
                const std::string& payload = {}) const {
    const std::string blob = "blobs/" + test::reference_digest(bytes).hex;
    payload.empty() ? write(repo + "/" + blob, bytes) : link(repo + "/" + blob, "../../" + payload);
    link(fmt::format("{}/snapshots/{:c>40}/{}", repo, "", name), "../../" + blob);
  }

  [[nodiscard]] Inventory read(const ReadContext& reading) const {
    return test::store_at(path()).read(reading);
  }

  [[nodiscard]] Inventory read_only(const std::string& wanted) const {
    ReadContext reading;
    reading.is_wanted = [&](const std::string& model) { return model == wanted; };
    return read(reading);
  }
};

TEST_CASE("parts are joined in their order, though the first ends last") {
  ThreadPool pool(4);
  Builder builder("/", "", on_four_threads(pool));
  std::promise<void> last_has_begun;
  read_in_parts(builder, 20, "blobs", [&](Builder& part, std::size_t index) {
    if (index == 0) {
      last_has_begun.get_future().wait();
    } else if (index == 19) {
      last_has_begun.set_value();
    }
    part.add_model(fmt::format("{:02}", index));
  });
  CHECK(builder.inventory().models.size() == 20);
  CHECK(std::ranges::is_sorted(builder.inventory().models, {}, &Model::name));
}

TEST_CASE("repos that are read at once give the inventory and the listings of reading in turn" *
          needs_posix()) {
  const HubCache cache;
  cache.write("blobs/ab/payload", "shared");
  for (int i = 0; i < 24; ++i) {
    const std::string repo = fmt::format("{}--a--m{}", i % 2 == 0 ? "models" : "datasets", i / 2);
    cache.add_file(repo, "m-00001-of-00002.gguf", repo);
    cache.write(repo + "/blobs/x.incomplete", "");
    cache.write(repo + "/refs/main", i == 7 ? "no hash" : std::string(40, 'c'));
    if (i % 3 == 0) {
      cache.add_file(repo, "large", i == 6 ? "another" : "shared", "blobs/ab/payload");
    }
  }
  const auto lines_with = [&](ReadContext reading) {
    std::set<std::string> directories;
    std::atomic<int> listeners{0};
    reading.on_listed = [&](const Path& directory, const std::vector<std::string>&) {
      CHECK(++listeners == 1);
      directories.insert(directory.string());
      --listeners;
    };
    const Inventory inventory = cache.read(reading);
    return std::pair(lines_of(inventory), directories);
  };
  ThreadPool pool(4);
  CHECK(lines_with(on_four_threads(pool)) == lines_with({}));
}

TEST_CASE("repos that are not wanted keep their names and quarantines, and their uses are unknown" *
          needs_posix()) {
  const HubCache cache;
  cache.add_file("models--a--one", "f", "one");
  cache.add_file("datasets--a--one", "f", "data");
  cache.add_file("models--a--two", "f", "two");
  const Inventory inventory = cache.read_only("a/one");
  CHECK(inventory.blobs.size() == 2);
  CHECK(inventory.models.size() == 2);
  CHECK(inventory.quarantine_parents.size() == 3);
  CHECK_FALSE(inventory.knows_every_use);
}

TEST_CASE("a wanted repo's shared blob has all its users, even if the shared directory is gone" *
          needs_posix()) {
  const HubCache cache;
  cache.add_file("models--a--one", "f", "shared", "blobs/ab/payload");
  cache.add_file("models--a--two", "f", "shared", "blobs/ab/payload");
  const auto users = [&] {
    const Inventory inventory = cache.read_only("a/one");
    return join(inventory.models_of(inventory.blobs.at(0)), " ");
  };
  CHECK(users() == "a/one a/two");
  cache.write("blobs/ab/payload", "shared");
  CHECK(users() == "a/one a/two");
}

TEST_CASE("the files of one revision each have their own address and command" * needs_posix()) {
  const HubCache cache;
  const test::ScopedVariable endpoint("HF_ENDPOINT", "http://127.0.0.1:1");
  for (const char* const name : {"-rf", "a b", "c"}) {
    cache.add_file("models--a--one", name, name);
  }
  const std::vector<Referrer> referrers = cache.read({}).referrers;
  const std::string commit(40, 'c');
  const std::string options =
      fmt::format("--revision {} --cache-dir {}", commit, cache.read({}).root);
  const auto command = [&](std::size_t i) {
    return join(referrers.at(i).refetch().at(0).command, " ");
  };
  CHECK(command(0) == "hf download " + options + " -- a/one -rf");
  CHECK(command(1) == "hf download a/one a b " + options);
  CHECK(command(2) == "hf download a/one c " + options);
  CHECK(referrers.at(1).origin().value().address ==
        "http://127.0.0.1:1/a/one/resolve/" + commit + "/a%20b");
}

}  // namespace
}  // namespace blobcheck::stores
