#include "report/json.h"

#include <nlohmann/json.hpp>

#include "support/fixtures.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck {
namespace {

std::string released_report() {
  return test::read_file(test::fixture("formats/report-1.json"));
}

TEST_CASE("a report of schema 1 opens with no field lost") {
  const std::string again = report::to_json(report::from_json(released_report()));
  const auto written = nlohmann::json::parse(again).flatten();
  const auto released = nlohmann::json::parse(released_report()).flatten();
  for (const auto& field : released.items()) {
    CHECK_MESSAGE(written.value(field.key(), nlohmann::json()).dump() == field.value().dump(),
                  field.key());
  }
}

TEST_CASE("a report that is cut short anywhere is refused") {
  const std::string whole = released_report();
  for (std::size_t length = 0; length + 1 < whole.size(); length += 37) {
    CHECK_THROWS_AS(report::from_json(whole.substr(0, length)), report::NotAReport);
  }
}

TEST_CASE(
    "a report is refused if its schema is later, or its verdict or counts do not fit its "
    "findings") {
  for (const char* const edit : {R"([{"op":"replace","path":"/schema","value":2}])",
                                 R"([{"op":"replace","path":"/verdict","value":"clean"}])",
                                 R"([{"op":"replace","path":"/stores/0/findings","value":[]},
                                     {"op":"replace","path":"/verdict","value":"incomplete"}])"}) {
    const auto edited = nlohmann::json::parse(released_report()).patch(nlohmann::json::parse(edit));
    CHECK_THROWS_AS(report::from_json(edited.dump()), report::NotAReport);
  }
}

TEST_CASE("a byte-order mark and unknown fields do not stop a report from opening") {
  auto edited = nlohmann::json::parse(released_report());
  edited["added_later"] = {1, 2};
  CHECK(report::from_json("\xef\xbb\xbf" + edited.dump()).verdict() == Verdict::damaged);
}

Step::Purpose purpose_read_from(const nlohmann::json& step) {
  auto edited = nlohmann::json::parse(released_report());
  edited["stores"][0]["advice"] = nlohmann::json::array({step});
  return report::from_json(edited.dump()).stores.at(0).advice.at(0).purpose;
}

TEST_CASE(
    "a step's stated purpose counts over its words, and an unknown or absent one is refetch") {
  const Texts repair{"blobcheck", "repair", "/m"};
  CHECK(purpose_read_from({{"command", repair}, {"purpose", "tidy"}}) == Step::Purpose::tidy);
  CHECK(purpose_read_from({{"command", repair}, {"purpose", "new"}}) == Step::Purpose::refetch);
  CHECK(purpose_read_from({{"command", repair}}) == Step::Purpose::refetch);
}

TEST_CASE("a file's name and commit are read back apart, even if the name has an 'at' in it") {
  const std::vector<FileName> files{{"look at me", ""}, {"look at me", std::string(40, 'c')}};
  const Report written{.stores = {{.findings = {{.files = files}}}}};
  CHECK((report::from_json(report::to_json(written)).stores.at(0).findings.at(0).files == files));
}

}  // namespace
}  // namespace blobcheck
