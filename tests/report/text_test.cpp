#include "report/text.h"

#include <algorithm>

#include "support/bytes.h"
#include "support/testing.h"

namespace blobcheck::report {
namespace {

using test::contains;

StoreReport store_damaged_in(const std::string& model) {
  return {.path = "/damaged",
          .kind = "ollama",
          .blobs = {.verified = 2, .damaged = 1},
          .models = {{model, ModelStatus::damaged}, {"fine", ModelStatus::ok}},
          .findings =
              {{FindingKind::zero_filled, "blobs/b", "every byte is zero", {model}, {}, "params"}},
          .advice = {{Step::Purpose::repair, {"blobcheck", "repair", "/my models"}, "Do this:"}}};
}

std::string text_of(const StoreReport& store) {
  return to_text({.stores = {store}}, false);
}

TEST_CASE("text leads with the damage, gives model, role, file and cause, and ends in a command") {
  const StoreReport clean{.path = "/clean", .kind = "ollama"};
  const std::string text = to_text({.stores = {clean, store_damaged_in("m:3b")}}, false);
  CHECK(text.starts_with("DAMAGED /damaged: 1 of 2 models is damaged\n"));
  for (const char* part : {"m:3b", "params: blobs/b", "every byte is zero", "CLEAN /clean"}) {
    CHECK(contains(text, part));
  }
  CHECK(text.ends_with(" blobcheck repair '/my models'\n"));
}

TEST_CASE("notes come before the command, and the first is the advice if damage has no command") {
  StoreReport store = store_damaged_in("m");
  store.notes = {"Find a backup."};
  CHECK(contains(text_of(store), "Note: Find a backup.\n\nWhat to do:\n  Do this:\n"));
  store.advice.clear();
  store.notes.emplace_back("More.");
  CHECK(text_of(store).ends_with("s.\nNote: More.\n\nWhat to do:\n  Find a backup.\n"));
  store.findings.clear();
  CHECK_FALSE(contains(text_of(store), "What to do"));
}

TEST_CASE("a finding's message is wrapped on a terminal, and stays on one line in a log") {
  StoreReport store = store_damaged_in("m");
  const std::string words = "this message is a good deal longer than a terminal of forty columns";
  store.findings[0].message = words + ' ' + words;
  CHECK(contains(text_of(store), words + ' ' + words + " [zero-filled]\n"));
  CHECK(contains(to_text({.stores = {store}}, false, 40),
                 "\n      this message is a good deal longer\n      than a terminal"));
}

TEST_CASE(
    "text says that quarantine holds overwritten bytes if the action is a patch, whatever its "
    "words") {
  StoreReport store = store_damaged_in("m");
  store.findings[0].quarantined_to = StorePath("q");
  store.findings[0].actions = {{.kind = Action::Kind::repaired, .detail = "patched in place"}};
  CHECK(contains(text_of(store), "the damaged file was moved to q\n"));
  store.findings[0].actions[0].is_patch = true;
  CHECK(contains(text_of(store), "the overwritten bytes are in q\n"));
}

TEST_CASE("text keeps what is unchanged apart from what was verified now") {
  const std::string text =
      text_of({.kind = "ollama", .blobs = {2, 3}, .unchanged_since = 1798167600});
  CHECK(contains(text, "2 verified now, 3 unchanged since 2026-12-25T03:00:00Z"));
}

TEST_CASE("text never calls a store clean that was not all checked") {
  const std::string text = text_of({.findings = {{FindingKind::unreadable, "blobs", "closed"}}});
  CHECK(text.starts_with("INCOMPLETE"));
  CHECK(contains(text, "nothing was checked"));
  CHECK(contains(text, "closed"));
}

TEST_CASE("repeated notices take one line") {
  StoreReport store;
  store.findings.assign(500, {FindingKind::stray, "litter", "stray"});
  const std::string text = text_of(store);
  CHECK(contains(text, "500 stray files"));
  CHECK(std::count(text.begin(), text.end(), '\n') == 2);
}

TEST_CASE("when findings are too many to show, they are counted and each model is still named") {
  StoreReport store;
  for (int i = 0; i < 30; ++i) {
    const std::string name = "m" + std::to_string(i) + ":latest";
    store.models.push_back({name, ModelStatus::damaged});
    store.findings.push_back({FindingKind::missing, "blob", "gone", {name}});
  }
  const std::string text = text_of(store);
  CHECK(contains(text, "20 more findings"));
  for (const ModelReport& model : store.models) {
    CHECK(contains(text, model.name));
  }
}

TEST_CASE("text names a file in up to three revisions by short commits, and counts the rest") {
  Finding finding{FindingKind::truncated, "blobs/b"};
  for (const char digit : {'a', 'b', 'c', 'd', 'e'}) {
    finding.files.push_back({"f", std::string(40, digit)});
  }
  CHECK(contains(text_of({.findings = {finding}}),
                 " f at aaaaaaa, f at bbbbbbb, f at ccccccc and 2 more\n"));
}

TEST_CASE("text has colour only if that is asked for") {
  const Report report{.stores = {store_damaged_in("m")}};
  CHECK(contains(to_text(report, true), "\x1b[31m"));
  CHECK_FALSE(contains(to_text(report, false), "\x1b"));
}

TEST_CASE("no name in a report can steer a terminal or start a line") {
  const std::string name = "\x1b[2J\nCLEAN\xff";
  StoreReport store{.host = name,
                    .path = name,
                    .kind = name,
                    .models = {{name, ModelStatus::damaged}},
                    .advice = {{.command = {name}, .note = name}},
                    .notes = {name}};
  for (const FindingKind kind : {FindingKind::truncated, FindingKind::unreadable,
                                 FindingKind::stray, FindingKind::manifest_quirk}) {
    Finding& finding =
        store.findings.emplace_back(Finding{kind, name, name, {name}, {{name, name}}, name});
    finding.quarantined_to = StorePath(name);
    if (kind != FindingKind::stray) {
      finding.actions = {{.detail = name}};
    }
  }
  const std::string text = to_text(
      {.only_models = {name}, .stores = {store, store_damaged_in(name)}, .errors = {name}}, false);
  CHECK(text.find_first_of("\x1b\xff") == std::string::npos);
  CHECK_FALSE(contains(text, "\nCLEAN"));
}

}  // namespace
}  // namespace blobcheck::report
