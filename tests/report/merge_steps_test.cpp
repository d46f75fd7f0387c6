// Which reports count in a merge, and that the steps taken to get there play no role.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "report/formats.h"
#include "report/json.h"
#include "report/merge/merge.h"
#include "report/text.h"
#include "support/bytes.h"
#include "support/fixtures.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck {
namespace {

struct Audit {
  std::int64_t at = 0;
  std::string damage;  // The path of a damaged blob.
  bool stopped = false;
  Shard shard;
  Texts models;
  std::string machine;
  std::string host = "ubuntu";
  std::string kind = "ollama";
};

Report report_of(const Audit& audit) {
  StoreReport store{.host = audit.host, .path = "/m", .kind = audit.kind, .machine = audit.machine};
  store.models = {{.name = "m:1", .blobs = 6, .intact_blobs = 6 / audit.shard.count}};
  store.blobs.verified = store.models[0].intact_blobs;
  if (!audit.damage.empty()) {
    store.blobs.damaged = 1;
    store.findings.push_back({FindingKind::zero_filled, audit.damage, "zeros", {"m:1"}});
    store.advice = {{Step::Purpose::repair, {"blobcheck", "repair", "/m"}}};
  }
  if (audit.stopped) {
    store.findings.push_back(
        {FindingKind::not_reached, ".", "out of time", {std::to_string(audit.shard.index)}});
  }
  store.grade_models();
  return {.started = audit.at,
          .shard = audit.shard.count > 1 ? std::optional(audit.shard) : std::nullopt,
          .only_models = audit.models,
          .stores = {store}};
}

// By way of a file, as between two commands.
Report merge_and_reread(std::vector<Report> reports) {
  return report::from_json(report::to_json(report::merge(std::move(reports))));
}

// Merges each audit into the result so far.
Report one_by_one(const std::vector<Audit>& audits) {
  std::vector<Report> so_far;
  for (const Audit& audit : audits) {
    so_far.push_back(report_of(audit));
    so_far = {merge_and_reread(so_far)};
  }
  return so_far.at(0);
}

bool warns_of(const Report& merged, const char* words) {
  return merged.warnings.size() == 1 && test::contains(merged.warnings[0], words);
}

TEST_CASE("a stale report does not beat newer damage inside a merged report") {
  const Report merged = one_by_one({{.at = 1, .host = "b"}, {.at = 3, .damage = "x"}, {.at = 2}});
  CHECK(merged.verdict() == Verdict::damaged);
  CHECK(merged.warnings.empty());
}

TEST_CASE("a shard completes a merged report that lacked it") {
  const Report merged = one_by_one({{.shard = {0, 2}}, {.shard = {1, 2}}});
  CHECK(merged.verdict() == Verdict::clean);
  CHECK(merged.stores.at(0).models.at(0).status == ModelStatus::ok);
}

TEST_CASE("a newer shard replaces its own part of a merged report, and no other") {
  const Report merged = one_by_one({{.at = 1, .damage = "x", .shard = {0, 2}},
                                    {.at = 1, .damage = "y", .shard = {1, 2}},
                                    {.at = 2, .shard = {0, 2}}});
  REQUIRE(merged.stores.at(0).findings.size() == 1);
  CHECK(merged.stores[0].findings[0].path == "y");
  CHECK(warns_of(merged, ": x"));
}

TEST_CASE("a merged report spells a shard's finding out once") {
  const std::string json = report::to_json(one_by_one({{.damage = "x", .shard = {0, 2}}}));
  CHECK(json.find("zeros") == json.rfind("zeros"));
}

TEST_CASE("dropped damage is warned of through later merges, until it is reported again") {
  CHECK(warns_of(one_by_one({{.at = 1, .damage = "x"}, {.at = 2}, {.at = 3}}), "ubuntu:/m"));
  CHECK(warns_of(one_by_one({{.at = 1, .damage = "x"}, {.at = 2, .damage = "y"}}), ": x"));
  CHECK(
      one_by_one({{.at = 1, .damage = "x"}, {.at = 2}, {.at = 3, .damage = "x"}}).warnings.empty());
  CHECK(one_by_one({{.at = 1, .stopped = true}, {.at = 2}}).warnings.empty());
}

TEST_CASE("a later check that did not look leaves the damage, or a warning that says so") {
  const Report stopped = one_by_one({{.at = 1, .damage = "x"}, {.at = 2, .stopped = true}});
  CHECK(stopped.verdict() == Verdict::incomplete);
  CHECK(warns_of(stopped, "may still be there"));
  CHECK(one_by_one({{.at = 1, .damage = "x"}, {.at = 2, .stopped = true, .kind = ""}}).verdict() ==
        Verdict::damaged);
  CHECK(one_by_one({{.at = 1, .stopped = true, .kind = ""}, {.at = 2}}).verdict() ==
        Verdict::clean);
}

TEST_CASE("a later report replaces one of another scope only if it covers all of that") {
  const Audit whole{.at = 1, .damage = "x"};
  CHECK(one_by_one({whole, {.at = 2, .models = {"a"}}}).verdict() == Verdict::damaged);
  CHECK(one_by_one({whole, {.at = 2, .shard = {0, 2}}}).verdict() == Verdict::damaged);
  CHECK(one_by_one({whole, {.at = 2, .kind = "oci"}}).verdict() == Verdict::damaged);
  CHECK(one_by_one({whole, {.at = 2, .shard = {0, 2}}, {.at = 2, .shard = {1, 2}}}).verdict() ==
        Verdict::clean);
  const Audit model{.at = 1, .damage = "x", .models = {"a"}};
  CHECK(one_by_one({model, {.at = 2, .models = {"b"}}}).verdict() == Verdict::damaged);
  CHECK(one_by_one({model, {.at = 2, .models = {"b", "a"}}}).verdict() == Verdict::clean);
  CHECK(one_by_one({model, {.at = 2}}).only_models.empty());
}

TEST_CASE("a whole store is not labelled with the models of a later report beside it") {
  const Audit model{.at = 2, .models = {"m:1"}};
  const Report both = one_by_one({{.at = 1}, model});
  const std::string text = report::to_text(both, false);
  CHECK(test::contains(text, "\nBlobs: "));
  CHECK(test::contains(text, "\nBlobs (only m:1): "));
  CHECK(test::contains(report::to_html(both), "All of this store was checked"));
  CHECK_FALSE(test::contains(report::to_html(both), "covers a part"));
  CHECK(test::contains(report::to_html(one_by_one({model})), "covers a part"));
}

TEST_CASE("a shard that a whole report replaced is not missing, and one never given is") {
  const Audit last{.at = 3, .shard = {1, 2}};
  CHECK(one_by_one({{.at = 1, .shard = {0, 2}}, {.at = 2}, last}).verdict() == Verdict::clean);
  CHECK(one_by_one({{.at = 2}, last}).verdict() == Verdict::incomplete);
}

TEST_CASE("machines with one name neither replace nor complete each other") {
  const Audit broken{.at = 1, .damage = "x", .machine = "111"};
  CHECK(one_by_one({broken, {.at = 2}, {.at = 3, .machine = "222"}}).verdict() == Verdict::damaged);
  CHECK(one_by_one({broken, {.at = 2, .machine = "111"}}).verdict() == Verdict::clean);
  CHECK(one_by_one({{.shard = {0, 2}, .machine = "111"}, {.shard = {1, 2}, .machine = "222"}})
            .verdict() == Verdict::incomplete);
}

TEST_CASE("reports without a machine id are replaced and completed by those with one") {
  const Report merged = one_by_one({{.at = 1, .damage = "x"}, {.at = 2, .machine = "111"}});
  CHECK(merged.stores.size() == 1);
  CHECK(warns_of(merged, "two machines"));
  const Audit old_shard{.shard = {0, 2}};
  const Audit new_shard{.shard = {1, 2}, .machine = "111"};
  CHECK(one_by_one({old_shard, new_shard}).verdict() == Verdict::clean);
  CHECK(one_by_one({old_shard, new_shard, {.shard = {1, 2}, .machine = "222"}}).stores.size() == 3);
}

TEST_CASE("the page and the plugin tell machines apart only where they share a name") {
  const Report merged =
      one_by_one({{.machine = "111"}, {.machine = "222"}, {.machine = "333", .host = "b"}});
  for (const std::string& text : {report::to_html(merged), report::to_monitoring(merged)}) {
    CHECK(test::contains(text, "ubuntu[111]:/m"));
    CHECK(test::contains(text, "ubuntu[222]:/m"));
    CHECK(test::contains(text, "b:/m"));
  }
}

TEST_CASE("a released report keeps every finding, note and step through a merge") {
  for (const char* const name : {"formats/report-1.json", "formats/report-1-merged.json"}) {
    const Report old = report::from_json(test::read_file(test::fixture(name)));
    const Report merged = merge_and_reread({merge_and_reread({old})});
    CHECK(merged.verdict() == Verdict::damaged);
    REQUIRE(merged.stores.size() == old.stores.size());
    for (std::size_t i = 0; i < old.stores.size(); ++i) {
      const StoreReport& store = merged.stores[i];
      CHECK((store.notes == old.stores[i].notes));
      CHECK((store.advice == old.stores[i].advice));
      for (const Finding& finding : old.stores[i].findings) {
        CHECK(std::ranges::count(store.findings, finding.message, &Finding::message) == 1);
      }
    }
  }
}

TEST_CASE("damage of unknown age is never replaced, and the text says so") {
  Report undated = one_by_one({{.at = 1, .damage = "x"}});
  CHECK(merge_and_reread({undated, report_of({.at = 2})}).verdict() == Verdict::clean);
  undated.stores.at(0).undated = true;
  const Report merged = merge_and_reread({merge_and_reread({undated}), report_of({.at = 2})});
  CHECK(merged.verdict() == Verdict::damaged);
  CHECK(test::contains(report::to_text(merged, false), "time of this check is not known"));
}

TEST_CASE("a merged report that gives only its oldest time keeps its damage") {
  const Report old =
      report::from_json(test::read_file(test::fixture("formats/report-1-merged.json")));
  std::vector<Report> reports{old};
  for (const StoreReport& store : old.stores) {
    reports.push_back(report_of({.at = old.started + 1, .host = store.host}));
    reports.back().stores[0].path = store.path;
  }
  const Report merged = merge_and_reread(reports);
  CHECK(merged.verdict() == Verdict::damaged);
  CHECK(merged.stores.size() == 3);  // Its intact store is replaced.
}

TEST_CASE("each sign of such a merged report keeps its damage, and a single run has none") {
  const auto is_kept = [](const Audit& audit, const auto& change) {
    Report old = report_of(audit);
    old.version = "0.1.0";
    change(old);
    return merge_and_reread({old, report_of({.at = 2, .machine = audit.machine})}).verdict() ==
           Verdict::damaged;
  };
  const auto as_it_is = [](Report& /*old*/) {};
  const auto add_kernel = [](Report& old) { old.kernel = "avx2-x8,shani-x2"; };
  const auto repeat_store = [](Report& old) { old.stores.push_back(report_of({}).stores[0]); };
  const auto add_store = [&](Report& old) {
    repeat_store(old);
    old.stores[1].path = "/other";
  };
  CHECK(is_kept({.damage = "x"}, add_kernel));
  CHECK(is_kept({.damage = "x"}, repeat_store));
  CHECK(is_kept({.damage = "x", .stopped = true}, as_it_is));
  CHECK(is_kept({.damage = "x", .models = {"a"}}, add_store));
  CHECK_FALSE(is_kept({.damage = "x"}, as_it_is));
  CHECK_FALSE(is_kept({.damage = "x"}, add_store));
  CHECK_FALSE(is_kept({.damage = "x", .stopped = true, .machine = "111"}, as_it_is));
  CHECK_FALSE(
      is_kept({.damage = "x", .stopped = true}, [](Report& old) { old.version = "0.2.0"; }));
}

TEST_CASE("a clean store of such a report replaces no damage in models that it may have skipped") {
  Report old = report_of({.at = 2, .models = {"a", "b"}});
  old.version = "0.1.0";
  old.stores.push_back(report_of({.host = "other"}).stores[0]);
  const Report broken = report_of({.at = 1, .damage = "x", .models = {"b"}});
  CHECK(merge_and_reread({broken, old}).verdict() == Verdict::damaged);
}

TEST_CASE("a note's words decide nothing in a merge") {
  Report noted = report_of({.at = 1, .damage = "x", .models = {"a"}});
  noted.stores[0].notes = {"All of this store was checked."};
  const Report merged = merge_and_reread({noted});
  CHECK(merged.stores.at(0).only_models == Texts{"a"});
  CHECK((merged.stores[0].notes == noted.stores[0].notes));
}

TEST_CASE("a merged report is refused if its shards do not fit its findings") {
  const auto intact =
      nlohmann::json::parse(report::to_json(one_by_one({{.damage = "x", .shard = {0, 2}}})));
  for (const char* const patch :
       {R"({"findings":[99]})", R"({"started":null})", R"({"shard":null})",
        R"({"findings":[],"blobs":{"damaged":0}})"}) {
    auto edited = intact;
    edited["stores"][0]["shards"][0].merge_patch(nlohmann::json::parse(patch));
    CHECK_THROWS_AS(report::from_json(edited.dump()), report::NotAReport);
  }
}

Report random_audit(std::mt19937& random) {
  // Mostly the first choice, so that reports often concern the same part.
  const auto pick = [&]<typename Choice>(const std::vector<Choice>& choices) {
    return choices[random() % 2 == 0 ? 0 : random() % choices.size()];
  };
  const auto count = pick(std::vector<std::uint64_t>{2, 1, 1, 3});
  Report report = report_of({.at = static_cast<std::int64_t>(random() % 4),
                             .damage = pick(Texts{"", "x", "y"}),
                             .stopped = random() % 5 == 0,
                             .shard = {random() % count, count},
                             .models = pick(std::vector<Texts>{{}, {}, {"a"}, {"b", "a"}}),
                             .machine = pick(Texts{"111", "", "222"}),
                             .host = pick(Texts{"ubuntu", "ubuntu", "b"}),
                             .kind = pick(Texts{"ollama", "ollama", "", "oci"})});
  report.kernel = pick(Texts{"shani", "avx2", "shani", "avx2,shani"});
  for (const std::string& warning : pick(std::vector<Texts>{{}, {"slow"}, {"cached"}})) {
    report.warnings.emplace_back(warning);
  }
  report.stores[0].bytes_read = random() % 2;
  return report;
}

bool reports_damage(const Report& merged, const StoreReport& given) {
  const std::string& path = given.findings.at(0).path;
  const auto has_it = [&](const StoreReport& store) {
    return store.host == given.host && (given.machine.empty() || store.machine == given.machine) &&
           std::any_of(store.findings.begin(), store.findings.end(),
                       [&](const Finding& finding) { return finding.path == path; });
  };
  const auto names_it = [&](const std::string& warning) {
    return warning.starts_with("damage in " + given.host) &&
           test::contains(warning.substr(warning.rfind(':')), path);
  };
  return std::any_of(merged.stores.begin(), merged.stores.end(), has_it) ||
         std::any_of(merged.warnings.begin(), merged.warnings.end(), names_it);
}

TEST_CASE("any order, grouping and repetition merges alike, and drops no damage in silence") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    std::vector<Report> reports(2 + random() % 10);
    std::generate(reports.begin(), reports.end(), [&] { return random_audit(random); });
    const Report at_once = report::merge(reports);
    for (const Report& given : reports) {
      REQUIRE((given.verdict() != Verdict::damaged || reports_damage(at_once, given.stores[0])));
    }
    reports.push_back(reports[0]);
    while (reports.size() > 1) {
      std::shuffle(reports.begin(), reports.end(), random);
      const std::size_t left =
          reports.size() - 1 - random() % std::min<std::size_t>(reports.size(), 4);
      Report step = merge_and_reread({reports.begin() + std::ptrdiff_t(left), reports.end()});
      reports.resize(left);
      reports.push_back(std::move(step));
    }
    REQUIRE(report::to_json(reports[0]) == report::to_json(at_once));
  }
}

}  // namespace
}  // namespace blobcheck
