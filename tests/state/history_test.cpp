#include <fmt/format.h>

#include "state/envelope.h"
#include "state/history_format.h"
#include "state/verdicts.h"
#include "support/fixtures.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::state {
namespace {

News run_on_models(std::int64_t began, std::int64_t ended, std::vector<std::string> damaged = {}) {
  return {.path = "/models",
          .verdict = damaged.empty() ? Verdict::clean : Verdict::damaged,
          .time_ns = ended * 1'000'000'000,
          .facts = {.real_root = "/models", .began_ns = began * 1'000'000'000},
          .damaged = std::move(damaged)};
}

Verdict verdict_after(const std::vector<News>& news) {
  Verdicts verdicts;
  take(news, {}, verdicts);
  return verdicts.stores.at(0).verdict;
}

TEST_CASE("version 1 of the verdicts decodes completely, and is what is written") {
  const std::string file = test::read_file(test::fixture("formats/verdicts-1"));
  const LastVerdict store{
      .path = "/models",
      .real_path = "/disk/models",
      .kind = "ollama",
      .verdict = Verdict::damaged,
      .checked = 2,
      .coverage = Coverage::part,
      .is_gone = true,
      .damaged = {"blobs/bad"},
      .damage_seen_ns = 3,
      .own_parents = {StorePath("repo")},
      .holdings = {4, 5, 6, 7, {{"blobs/orphan"}, {8, 9}}, {{"blobs/partial"}, {10, 11}}, true}};
  const Verdicts expected{{store}, {{"/disk", Verdict::incomplete, 12}}};
  CHECK((decode_verdicts(file) == expected));
  CHECK(encode(expected) == file);
  CHECK_THROWS_AS(decode_verdicts(file.substr(1)), FormatError);
}

TEST_CASE("version 1 of the events decodes completely, and is what is written") {
  const std::string file = test::read_file(test::fixture("formats/events-1"));
  const std::vector<PastEvent> events = decode_events(file);
  REQUIRE(events.size() == 4);
  CHECK(events[0].kind == Event::Kind::damaged);
  CHECK(events[1].kind == Event::Kind::repaired);
  CHECK(events[2].kind == Event::Kind::quarantined);
  CHECK(events[3].kind == Event::Kind::refused);
  CHECK(events[3].time == 13);
  CHECK(events[3].store == "/models");
  CHECK(events[3].path == "blobs/bad");
  CHECK(events[3].digest == "sha256:ab");
  CHECK(events[3].models == "m:1");
  CHECK(encode(events) == file);
}

TEST_CASE("a clean run clears only the damage that was seen before it began") {
  const News damage = run_on_models(20, 21, {"blobs/bad"});
  CHECK(verdict_after({damage, run_on_models(10, 30)}) == Verdict::damaged);
  CHECK(verdict_after({damage, run_on_models(22, 30)}) == Verdict::clean);
}

TEST_CASE("a clean run clears damage although the clock was set back") {
  CHECK(verdict_after({run_on_models(20, 21, {"blobs/bad"}), run_on_models(5, 6)}) ==
        Verdict::clean);
}

TEST_CASE("a run that could not read a directory clears no damage in it, but that beside it") {
  News later = run_on_models(22, 23);
  later.verdict = Verdict::incomplete;
  later.unsure = {"blobs"};
  CHECK(verdict_after({run_on_models(20, 21, {"blobs/bad"}), later}) == Verdict::damaged);
  CHECK(verdict_after({run_on_models(20, 21, {"blobs2/bad"}), later}) == Verdict::incomplete);
}

TEST_CASE("the history keeps the newest 1000 events") {
  std::vector<PastEvent> events;
  for (int i = 0; i < 1200; ++i) {
    append({{.kind = Event::Kind::repaired, .time = i}}, events);
  }
  CHECK(events.size() == 1000);
  CHECK(events.front().time == 200);
}

TEST_CASE("the history keeps 2000 stores, and a damaged one before any newer") {
  std::vector<News> news{run_on_models(1, 2, {"blobs/bad"})};
  for (int i = 0; i < 2100; ++i) {
    news.emplace_back(run_on_models(3, 4)).facts.real_root = fmt::format("/other/{}", i);
  }
  Verdicts verdicts;
  take(news, {}, verdicts);
  CHECK(verdicts.stores.size() == 2000);
  CHECK(verdicts.stores.front().verdict == Verdict::damaged);
}

}  // namespace
}  // namespace blobcheck::state
