#include "selftest/selftest.h"

#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::selftest {
namespace {

std::vector<Trial> trials_named(const std::string& name) {
  std::vector<Trial> trials = all_trials();
  std::erase_if(trials, [&](const Trial& trial) { return trial.name != name; });
  REQUIRE(trials.size() == 1);
  return trials;
}

bool passes(const std::string& trial, const CheckFunction& check) {
  const test::Scratch directory;
  const Setup setup{
      .directory = directory.path(), .kernel = hash::find_kernel("libcrypto"), .check = check};
  const bool has_passed = run_trials(operations::Runtime(operations::Runtime::Parts()),
                                     trials_named(trial), setup, [](const std::string&) {});
  CHECK(directory.files().empty());
  return has_passed;
}

TEST_CASE("the selftest has a trial for every kind of finding that needs no publisher") {
  for (int number = 0; number <= static_cast<int>(FindingKind::manifest_quirk); ++number) {
    const auto kind = static_cast<FindingKind>(number);
    if (kind != FindingKind::differs && kind != FindingKind::outdated &&
        kind != FindingKind::edited) {
      CHECK(trials_named(std::string(name_of(kind))).size() == 1);
    }
  }
}

TEST_CASE("a trial passes with the real check, and fails with one that is blind to its kind") {
  for (const FindingKind kind :
       {FindingKind::zero_filled, FindingKind::missing, FindingKind::no_digest}) {
    const auto blind = [&](const auto&... arguments) {
      Report report = operations::check(arguments...);
      std::erase_if(report.stores[0].findings,
                    [&](const Finding& finding) { return finding.kind == kind; });
      return report;
    };
    CHECK(passes(std::string(name_of(kind)), operations::check));
    CHECK_FALSE(passes(std::string(name_of(kind)), blind));
  }
}

TEST_CASE("the selftest fails with a check that calls a store intact without verifying it") {
  CHECK_FALSE(passes("intact", [](const auto&...) { return Report{.stores = {StoreReport()}}; }));
}

}  // namespace
}  // namespace blobcheck::selftest
