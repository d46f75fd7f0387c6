#include "report/formats.h"
#include "report/text.h"
#include "support/bytes.h"
#include "support/testing.h"

namespace blobcheck::report {
namespace {

using test::contains;

Finding file_without_digest(const std::string& path) {
  return {.kind = FindingKind::no_digest, .path = path, .message = "routine", .role = "model"};
}

StoreReport store_with_suspect() {
  return {.path = "/suspect",
          .kind = "files",
          .blobs = {.unverified = 2},
          .findings = {{.kind = FindingKind::suspect,
                        .path = "holed.gguf",
                        .message = "it has a hole",
                        .size = 400,
                        .ranges = {{100, 200}},
                        .tensors = {"blk.1"}},
                       file_without_digest("a.gguf")}};
}

TEST_CASE("a suspect file leads the text, ahead of stores that are only incomplete") {
  const StoreReport other{.path = "/other", .findings = {file_without_digest("a.gguf")}};
  const std::string text = to_text({.stores = {other, store_with_suspect()}}, false);
  CHECK(text.starts_with(
      "INCOMPLETE /suspect: 1 model file looks corrupt\n\nLooks corrupt:\n  holed.gguf"));
  CHECK(contains(text, "suspect tensors: blk.1\n"));
  CHECK(contains(text, "1 suspect, 1 not checked"));
}

TEST_CASE("damage comes before a suspect file, and the headline has both") {
  StoreReport store = store_with_suspect();
  store.blobs.damaged = 1;
  store.findings.push_back({FindingKind::truncated, "short.gguf"});
  const std::string text = to_text({.stores = {store}}, false);
  CHECK(text.starts_with("DAMAGED /suspect: 1 blob is damaged; 1 model file looks corrupt\n"));
  CHECK(text.find("short.gguf") < text.find("holed.gguf"));
}

TEST_CASE("the page maps a suspect file, and the plugin's line mentions it") {
  const Report report{.stores = {store_with_suspect(), {.path = "/clean"}}};
  const std::string page = to_html(report);
  for (const char* part : {"Looks corrupt (1)", "Not checked (1)", "suspect tensors: blk.1",
                           R"(class="wrong" x="50" width="100")"}) {
    CHECK(contains(page, part));
  }
  CHECK(to_monitoring(report).starts_with("BLOBCHECK UNKNOWN - 1 model file looks corrupt |"));
}

TEST_CASE("files that only lack a digest share one line, and those with more to say do not") {
  Finding pieces = file_without_digest("m.gguf.part1of2");
  pieces.message = "join them";
  pieces.has_own_cure = true;
  const StoreReport store{.findings = {file_without_digest("a.gguf"),
                                       file_without_digest("b.gguf"),
                                       pieces,
                                       {FindingKind::no_digest, "abc", "a guess"}}};
  const std::string text = to_text({.stores = {store}}, false);
  CHECK(contains(text, "\nNot verified: 2 files with no digest, such as a.gguf [no-digest]\n"));
  CHECK_FALSE(contains(text, "routine"));
  CHECK(contains(text, "join them"));
  CHECK(contains(text, "a guess"));
}

}  // namespace
}  // namespace blobcheck::report
