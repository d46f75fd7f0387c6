#include "report/formats.h"

#include "support/bytes.h"
#include "support/testing.h"

namespace blobcheck::report {
namespace {

using test::contains;

std::string page_of(const std::vector<Finding>& findings) {
  return to_html({.stores = {{.findings = findings}}});
}

TEST_CASE("the page's heading is the verdict") {
  CHECK(contains(page_of({}), "<h1><b>Clean:"));
  CHECK(contains(page_of({{FindingKind::missing}}), "<h1><b>Damaged:"));
  CHECK(contains(page_of({{FindingKind::no_store}}), "<h1><b>Incomplete:"));
}

TEST_CASE("the page keeps what is unchanged apart from what was verified now") {
  const std::string page = to_html({.stores = {{.blobs = {2, 3}, .unchanged_since = 1798167600}}});
  CHECK(contains(page, ">2 verified now<"));
  CHECK(contains(page, ">3 unchanged since 2026-12-25 03:00 UTC<"));
}

TEST_CASE("the map marks damage where it is, even the last byte of a huge blob") {
  constexpr std::uint64_t kSize = 1ULL << 40U;
  const std::string page = page_of({{.kind = FindingKind::digest_mismatch,
                                     .size = kSize,
                                     .ranges = {{kSize / 4, kSize / 2}, {kSize - 1, 1}}}});
  CHECK(contains(page, R"(class="wrong" x="50" width="100")"));
  CHECK(contains(page, R"(class="wrong" x="199" width="1")"));
}

TEST_CASE("the map marks what a short blob lacks, and what a long one has too much") {
  CHECK(contains(page_of({{.kind = FindingKind::truncated, .size = 30, .declared_size = 40}}),
                 R"(class="absent" x="150" width="50")"));
  CHECK(contains(page_of({{.kind = FindingKind::oversized, .size = 80, .declared_size = 40}}),
                 R"(class="wrong" x="100" width="100")"));
}

TEST_CASE("the map marks nothing when the location of the damage is not known, and says so") {
  const std::string page = page_of({{.kind = FindingKind::digest_mismatch, .size = 9}});
  CHECK_FALSE(contains(page, "<rect"));
  CHECK(contains(page, "not known"));
}

TEST_CASE("the page has a heading for each host, the damaged one first, but none for a lone host") {
  const StoreReport damaged{.host = "z", .findings = {{FindingKind::missing}}};
  const std::string page = to_html({.stores = {{.host = "a"}, damaged}});
  REQUIRE(contains(page, "<h2>a<"));
  CHECK(page.find("<h2>z<") < page.find("<h2>a<"));
  CHECK_FALSE(contains(to_html({.stores = {damaged}}), "<h2>"));
}

TEST_CASE(
    "the page shows a store that was not checked without unfolding, and folds other notices") {
  const std::string page =
      page_of({{.kind = FindingKind::not_checked, .path = "the-store", .role = "store"},
               {.kind = FindingKind::stray, .path = "the-litter"}});
  CHECK(page.rfind("the-store") < page.find("<details>"));
  CHECK(page.find("<details>") < page.find("the-litter"));
  CHECK(contains(page, "the-litter"));
}

TEST_CASE("no text of a report becomes markup") {
  const std::string x = "<x>";
  const Finding finding{.kind = FindingKind::missing,
                        .path = x,
                        .message = x,
                        .models = {x},
                        .files = {{x, x}},
                        .found_at = StorePath(x),
                        .quarantined_to = StorePath(x),
                        .actions = {{.detail = x}}};
  const StoreReport store{.host = x,
                          .path = x,
                          .kind = x,
                          .models = {{x, ModelStatus::damaged}},
                          .findings = {finding},
                          .advice = {{.command = {x}, .note = x}},
                          .notes = {x}};
  const std::string page = to_html(
      {.version = x, .only_models = {x}, .stores = {store, {}}, .warnings = {x}, .errors = {x}});
  CHECK_FALSE(contains(page, "<x"));
  CHECK(contains(page, "'&#60;x&#62;'</pre>"));
}

TEST_CASE("a page of 100,000 findings is small, shows the rare kind, and says what it left out") {
  std::vector<Finding> findings(99'999, {FindingKind::missing, "blobs/b"});
  findings.push_back({FindingKind::manifest_invalid, "the-rare-one"});
  const std::string page = page_of(findings);
  CHECK(page.size() < 100'000);
  CHECK(contains(page, "the-rare-one"));
  CHECK(contains(page, "Not shown: 99800 more findings"));
  CHECK_FALSE(contains(page_of({findings.back()}), "Not shown"));
}

}  // namespace
}  // namespace blobcheck::report
