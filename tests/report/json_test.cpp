#include "report/json.h"

#include <nlohmann/json.hpp>

#include "support/bytes.h"
#include "support/testing.h"

namespace blobcheck::report {
namespace {

using nlohmann::json;

TEST_CASE("a JSON report has the contract's fields, and leaves out those that do not apply") {
  const Finding finding{.kind = FindingKind::zero_filled,
                        .path = "blobs/b",
                        .message = "zeros",
                        .models = {"m:3b"},
                        .role = "params",
                        .digest = Digest{Algorithm::sha256, "aa"},
                        .actual_digest = Digest{Algorithm::sha256, "bb"},
                        .size = 96,
                        .declared_size = 97,
                        .ranges = {{0, 96}}};
  const StoreReport store{.host = "gpu-3",
                          .path = "/models",
                          .kind = "ollama",
                          .blobs = {4, 3, 2, 1},
                          .bytes_read = 5'000'000'000,
                          .models = {{"m:3b", ModelStatus::damaged, 7, 6, 5}},
                          .findings = {finding,
                                       {.kind = FindingKind::unreadable,
                                        .path = "p",
                                        .message = "no",
                                        .error = SystemError{.name = "EIO"}}},
                          .advice = {{Step::Purpose::repair, {"blobcheck", "repair"}, "Restart."}}};
  const Report report{
      .version = "1.2", .kernel = "k", .started = 1798167600, .seconds = 0.61, .stores = {store}};
  CHECK(json::parse(to_json(report)) == json::parse(R"({
    "schema": 1, "verdict": "damaged", "complete": false, "version": "1.2", "kernel": "k",
    "started": "2026-12-25T03:00:00Z", "seconds": 0.61,
    "stores": [{
      "host": "gpu-3", "path": "/models", "kind": "ollama", "sealed": 0, "bytes_read": 5000000000,
      "blobs": {"verified": 4, "unchanged": 3, "damaged": 2, "unverified": 1},
      "models": [{"name": "m:3b", "status": "damaged", "size": 7, "blobs": 6, "sound_blobs": 5}],
      "findings": [
        {"kind": "zero-filled", "severity": "damage", "path": "blobs/b", "digest": "sha256:aa",
         "actual_digest": "sha256:bb", "size": 96, "declared_size": 97, "role": "params",
         "ranges": [{"offset": 0, "length": 96}], "models": ["m:3b"], "message": "zeros"},
        {"kind": "unreadable", "severity": "unverified", "path": "p", "message": "no",
         "errno": "EIO"}],
      "advice": [{"command": ["blobcheck", "repair"], "note": "Restart.", "purpose": "repair"}]}]})"));
}

TEST_CASE("a JSON report of a part says which part") {
  const json object = json::parse(to_json({.shard = Shard{1, 3}, .only_models = {"m"}}));
  CHECK(object.at("shard") == json::array({1, 3}));
  CHECK(object.at("only_models") == json::array({"m"}));
}

TEST_CASE("a report is valid JSON whatever bytes its names hold") {
  test::Random random(120);
  for (int round = 0; round < 30; ++round) {
    const std::string name = "\"\\\xff" + random.bytes(12);
    const Finding finding{FindingKind::missing, name, name, {name}, {{name, name}}, name};
    const StoreReport store{.host = name,
                            .path = name,
                            .models = {{name}},
                            .findings = {finding, finding},
                            .advice = {{.command = {name}, .note = name}},
                            .notes = {name}};
    CHECK(json::accept(to_json(
        {.only_models = {name}, .stores = {store, store}, .warnings = {name}, .errors = {name}})));
  }
}

}  // namespace
}  // namespace blobcheck::report
