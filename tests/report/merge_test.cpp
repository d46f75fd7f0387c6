#include "report/merge.h"

#include "support/testing.h"

namespace blobcheck {
namespace {

// A shard that verified one of the model's two blobs.
Report half_of_a_store(std::uint64_t index, const std::string& host = "a") {
  StoreReport store{.host = host, .path = "/models", .kind = "ollama", .blobs = {.verified = 1}};
  store.models = {{.name = "m:1", .blobs = 2, .sound_blobs = 1}};
  return {.started = 100, .shard = Shard{index, 2}, .stores = {store}};
}

Report with_damage(Report report) {
  StoreReport& store = report.stores[0];
  store.blobs = {.damaged = 1};
  store.models[0].sound_blobs = 0;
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
  second.stores[0].models.push_back({.name = "new:1", .blobs = 2, .sound_blobs = 1});
  const Report merged = report::merge({half_of_a_store(0), second});
  CHECK(merged.verdict() == Verdict::incomplete);
  CHECK(merged.stores.at(0).findings.at(0).models == Texts{"new:1"});
}

TEST_CASE("merged advice never has a pull beside a repair") {
  Report first = with_damage(half_of_a_store(0));
  Report second = half_of_a_store(1);
  const Step repair{{"blobcheck", "repair", "/models"}};
  first.stores[0].advice = {repair};
  second.stores[0].advice = {{{"ollama", "pull", "m:1"}}};
  CHECK((report::merge({first, second}).stores.at(0).advice == std::vector{repair}));
}

}  // namespace
}  // namespace blobcheck
