#include "report/text.h"

#include "support/bytes.h"
#include "support/testing.h"

namespace blobcheck::report {
namespace {

QuarantineEntry entry_with(QuarantineEntry::Fate fate) {
  return {.path = "q/x",
          .size = 5,
          .record = QuarantineRecord{.path = "blobs/x"},
          .fate = fate,
          .failure = "busy"};
}

TEST_CASE("a purge counts only what it deleted, and names what it could not") {
  using enum QuarantineEntry::Fate;
  const QuarantineReport outcome{
      {{"/s", {entry_with(purged), entry_with(failed), entry_with(listed)}}}};
  CHECK(to_text(outcome, QuarantineVerb::purge) == "Deleted 1 file (5 bytes).\n");
  CHECK(errors_of(outcome, QuarantineVerb::purge) == Texts{"cannot delete q/x: busy"});
}

TEST_CASE("a restore says that there is nothing to do only if nothing went wrong") {
  QuarantineReport outcome{{{"/s"}}};
  CHECK(to_text(outcome, QuarantineVerb::restore) == "There is nothing to restore.\n");
  outcome.errors = {"no such digest"};
  CHECK(to_text(outcome, QuarantineVerb::restore).empty());
}

TEST_CASE("nothing in a quarantine's listing can steer a terminal") {
  const std::string name = "\x1b[2J";
  const StorePath path(name);
  const QuarantineEntry entry{.path = path,
                              .record = QuarantineRecord{{}, path, path, name, name, {name}}};
  CHECK_FALSE(test::contains(to_text({{{name, {entry}, {{path}}}}}, QuarantineVerb::list), "\x1b"));
}

}  // namespace
}  // namespace blobcheck::report
