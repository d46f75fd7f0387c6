#include "report/formats.h"

#include "support/bytes.h"
#include "support/testing.h"

namespace blobcheck::report {
namespace {

bool has_sample(const Report& report, const std::string& sample) {
  return test::contains(to_prometheus(report), "\nblobcheck_" + sample + '\n');
}

TEST_CASE("metrics of an intact store count blobs by state, and say complete and not damaged") {
  const Report report{.started = 1798167600, .stores = {{"h", "/s", "ollama", {2, 3}}}};
  CHECK(has_sample(report, R"(blobs{store="/s",state="verified"} 2)"));
  CHECK(has_sample(report, R"(blobs{store="/s",state="unchanged"} 3)"));
  CHECK(has_sample(report, R"(last_run_timestamp_seconds{store="/s"} 1798167600)"));
  CHECK(has_sample(report, R"(complete{store="/s"} 1)"));
  CHECK(has_sample(report, R"(damaged{store="/s"} 0)"));
}

TEST_CASE("metrics report a corrupt manifest, no store or an error, though no blob is counted") {
  CHECK(has_sample({.stores = {{.findings = {{FindingKind::manifest_invalid}}}}},
                   R"(damaged{store=""} 1)"));
  CHECK(
      has_sample({.stores = {{.findings = {{FindingKind::no_store}}}}}, R"(complete{store=""} 0)"));
  CHECK(has_sample({.stores = {{.path = "/s"}}, .errors = {"e"}}, R"(complete{store="/s"} 0)"));
  CHECK(has_sample({}, R"(complete{store=""} 0)"));
}

TEST_CASE("metrics do not call a repaired store damaged") {
  const Finding repaired{.kind = FindingKind::missing, .repaired = true};
  CHECK(has_sample({.stores = {{.findings = {repaired}}}}, R"(damaged{store=""} 0)"));
}

TEST_CASE("metrics name the host among several, and the shard of a shard") {
  CHECK(has_sample({.stores = {{"a", "/s"}, {"b", "/s"}}}, R"(damaged{store="/s",host="b"} 0)"));
  CHECK(has_sample({.shard = Shard{1, 4}, .stores = {{"a", "/s"}}},
                   R"(damaged{store="/s",shard="1/4"} 0)"));
}

TEST_CASE("entries with the same host and path add up to one series") {
  const Report report{.stores = {{"h", "/s", "oci", {2}}, {"h", "/s", "ollama", {3}}}};
  CHECK(has_sample(report, R"(blobs{store="/s",state="verified"} 5)"));
  CHECK_FALSE(has_sample(report, R"(blobs{store="/s",state="verified"} 2)"));
}

TEST_CASE("a name stays inside its label") {
  CHECK(has_sample({.stores = {{.path = "\"\n\\\xff"}}}, R"(damaged{store="\"\\x0a\\\\xff"} 0)"));
}

TEST_CASE("control characters in a label are spelled out, and ordinary names are not changed") {
  const StoreReport store{.path = "/\x1b[2J\r\t\x7f", .models = {{"m\a", ModelStatus::damaged}}};
  CHECK(has_sample({.stores = {store}},
                   R"(model_damaged{store="/\\x1b[2J\\x0d\\x09\\x7f",model="m\\x07"} 1)"));
  CHECK(has_sample({.stores = {{.path = "/modèles 模型"}}}, R"(damaged{store="/modèles 模型"} 0)"));
}

TEST_CASE("metrics name the machine only where a host name is shared") {
  const Report report{.stores = {{.host = "a", .machine = "1"},
                                 {.host = "a", .machine = "2"},
                                 {.host = "b", .machine = "3"}}};
  CHECK(has_sample(report, R"(damaged{store="",host="a",machine="1"} 0)"));
  CHECK(has_sample(report, R"(damaged{store="",host="a",machine="2"} 0)"));
  CHECK(has_sample(report, R"(damaged{store="",host="b"} 0)"));
  CHECK(has_sample({.stores = {{.host = "a", .machine = "1"}}}, R"(damaged{store=""} 0)"));
}

TEST_CASE("each store of a merged report has the time of its own run") {
  const Report report{.started = 1,
                      .stores = {{.path = "/a", .started = 1}, {.path = "/b", .started = 9}}};
  CHECK(has_sample(report, R"(last_run_timestamp_seconds{store="/a"} 1)"));
  CHECK(has_sample(report, R"(last_run_timestamp_seconds{store="/b"} 9)"));
}

TEST_CASE("metrics count every damaged model, and name at most 100") {
  StoreReport store;
  for (int i = 0; i < 5000; ++i) {
    store.models.push_back({std::to_string(i), ModelStatus::damaged});
  }
  const Report report{.stores = {store}};
  CHECK(has_sample(report, R"(models{store="",state="damaged"} 5000)"));
  CHECK(has_sample(report, R"(model_damaged{store="",model="99"} 1)"));
  CHECK_FALSE(has_sample(report, R"(model_damaged{store="",model="100"} 1)"));
}

}  // namespace
}  // namespace blobcheck::report
