#include "report/merge/merge.h"

#include "support/testing.h"

namespace blobcheck {
namespace {

// A shard that verified one of the model's two blobs.
Report half_of_a_store(std::uint64_t index, const std::string& host = "a") {
  StoreReport store{.host = host, .path = "/models", .kind = "ollama", .blobs = {.verified = 1}};
  store.models = {{.name = "m:1", .blobs = 2, .intact_blobs = 1}};
  return {.started = 100, .shard = Shard{index, 2}, .stores = {store}};
}

Report with_damage(Report report) {
  StoreReport& store = report.stores[0];
  store.blobs = {.damaged = 1};
  store.models[0].intact_blobs = 0;
  store.findings = {{FindingKind::zero_filled, "blobs/x", "zeros", {"m:1"}}};
  return report;
}

TEST_CASE("all the shards of a store merge into one clean store whose model is ok") {
  const Report merged = report::merge({half_of_a_store(1), half_of_a_store(0)});
  REQUIRE(merged.stores.size() == 1);
  CHECK(merged.verdict() == Verdict::clean);
  CHECK(merged.stores[0].blobs.verified == 2);
  CHECK(merged.stores[0].models.at(0).status == ModelStatus::ok);
}

TEST_CASE("a shard given twice counts once, and does not stand in for a missing one") {
  const Report merged = report::merge({half_of_a_store(0), half_of_a_store(0)});
  CHECK(merged.verdict() == Verdict::incomplete);
  CHECK(merged.stores.at(0).blobs.verified == 1);
  CHECK(merged.stores[0].findings.at(0).message.find("shard 1/2") != std::string::npos);
}

TEST_CASE("shards of different hosts, or of different splits, do not complete each other") {
  CHECK(report::merge({half_of_a_store(0), half_of_a_store(1, "b")}).verdict() ==
        Verdict::incomplete);
  Report third = half_of_a_store(1);
  third.shard->count = 3;
  CHECK(report::merge({half_of_a_store(0), third}).verdict() == Verdict::incomplete);
}

TEST_CASE("of two reports on one part the later counts, and in a tie the worse") {
  const Report damaged = with_damage(half_of_a_store(0));
  Report later = half_of_a_store(0);
  CHECK(report::merge({later, damaged, half_of_a_store(1)}).verdict() == Verdict::damaged);
  CHECK(report::merge({damaged, later, half_of_a_store(1)}).verdict() == Verdict::damaged);
  ++later.started;
  CHECK(report::merge({later, damaged, half_of_a_store(1)}).verdict() == Verdict::clean);
}

TEST_CASE("a model that arrived between two shards makes the merged report incomplete") {
  Report second = half_of_a_store(1);
  second.stores[0].models.push_back({.name = "new:1", .blobs = 2, .intact_blobs = 1});
  const Report merged = report::merge({half_of_a_store(0), second});
  CHECK(merged.verdict() == Verdict::incomplete);
  CHECK(merged.stores.at(0).findings.at(0).models == Texts{"new:1"});
}

TEST_CASE("merged advice never has a pull beside a repair") {
  Report first = with_damage(half_of_a_store(0));
  Report second = half_of_a_store(1);
  const Step repair{Step::Purpose::repair, {"blobcheck", "repair", "/models"}};
  first.stores[0].advice = {repair};
  second.stores[0].advice = {{Step::Purpose::refetch, {"ollama", "pull", "m:1"}}};
  CHECK((report::merge({first, second}).stores.at(0).advice == std::vector{repair}));
}

TEST_CASE("merged advice goes by the purpose of each step, whatever its words") {
  const Step clear{Step::Purpose::prepare, {"blobcheck", "repair", "--quarantine"}};
  const Step fetch{Step::Purpose::refetch, {"a", "download"}};
  const Step move{Step::Purpose::quarantine, {"z"}};
  Report first = with_damage(half_of_a_store(0));
  Report second = with_damage(half_of_a_store(1));
  first.stores[0].advice = {clear, fetch};
  second.stores[0].advice = {move, clear};
  CHECK((report::merge({first, second}).stores.at(0).advice == std::vector{move, clear, fetch}));
}

TEST_CASE(
    "two wordings of one blob's damage merge into one finding, and two faults of a manifest do "
    "not") {
  const auto findings_after_merging = [](FindingKind kind) {
    std::vector halves{half_of_a_store(0), half_of_a_store(1)};
    for (Report& half : halves) {
      half.stores[0].findings = {{.kind = kind,
                                  .path = "p",
                                  .message = std::to_string(half.shard->index),
                                  .digest = Digest{Algorithm::sha256, "aa"}}};
    }
    return report::merge(halves).stores.at(0).findings.size();
  };
  CHECK(findings_after_merging(FindingKind::truncated) == 1);
  CHECK(findings_after_merging(FindingKind::manifest_size) == 2);
}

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

}  // namespace
}  // namespace blobcheck
