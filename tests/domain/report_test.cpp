#include "domain/report.h"

#include "support/testing.h"

namespace blobcheck {
namespace {

Report report_with(const std::vector<Finding>& findings) {
  return {.stores = {StoreReport{}, StoreReport{.findings = findings}}};
}

TEST_CASE("each kind of finding has the contract's name, and gives the contract's verdict") {
  const std::vector<std::pair<Verdict, Texts>> contract{
      {Verdict::damaged,
       {"missing", "not-a-file", "zero-filled", "truncated", "oversized", "zero-ranges",
        "digest-mismatch", "manifest-invalid", "manifest-size"}},
      {Verdict::incomplete, {"unreadable", "no-store", "no-digest", "unstable", "not-reached"}},
      {Verdict::clean, {"orphan", "partial", "stray", "manifest-quirk"}}};
  for (const auto& [verdict, names] : contract) {
    for (const std::string& name : names) {
      const FindingKind kind = finding_kind_named(name).value();
      CHECK(name_of(kind) == name);
      CHECK(report_with({{kind}}).verdict() == verdict);
    }
  }
}

TEST_CASE("damage outranks what is unverified, and stands until it is repaired") {
  const Report both = report_with({{FindingKind::unreadable}, {FindingKind::missing}});
  CHECK(both.verdict() == Verdict::damaged);
  CHECK_FALSE(both.complete());
  Finding finding{.kind = FindingKind::truncated, .quarantined_to = "there"};
  CHECK(report_with({finding}).verdict() == Verdict::damaged);
  finding.repaired = true;
  CHECK(report_with({finding}).verdict() == Verdict::clean);
}

TEST_CASE("an error, or no store at all, rules out a clean verdict, and a warning does not") {
  Report report = report_with({});
  report.warnings = {"slow"};
  CHECK(report.verdict() == Verdict::clean);
  report.errors = {"not written"};
  CHECK(report.verdict() == Verdict::incomplete);
  CHECK(Report().verdict() == Verdict::incomplete);
}

TEST_CASE("a blob's shard is the first 15 digits of its digest, modulo the count") {
  const Digest digest{Algorithm::sha256, "100000000000005" + std::string(49, 'f')};
  for (std::uint64_t index = 0; index < 7; ++index) {
    CHECK(Shard{index, 7}.holds(digest) == (index == 0x100000000000005 % 7));
  }
}

}  // namespace
}  // namespace blobcheck
