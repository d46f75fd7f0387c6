#include "platform/paths.h"

#include "platform/process.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::platform {
namespace {

TEST_CASE("an absolute path has no dots and no spare slashes, and never leads above the root") {
  for (const char* const spelling : {"/absent", "//absent", "/./absent//", "/../../absent/."}) {
    CHECK(absolute_path(spelling).string() == "/absent");
  }
  CHECK(absolute_path("/..").string() == "/");
}

TEST_CASE("a link's destination has its folder resolved, and its own name kept") {
  const test::Scratch scratch;
  scratch.link("real/second", "nowhere");
  scratch.link("alias", "real");
  scratch.link("sub/first", "../alias/second");
  CHECK(link_destination(scratch.path("sub/first")) ==
        resolved_path(scratch.path()) / "real/second");
  CHECK_FALSE(link_destination(scratch.path("real")).has_value());
}

TEST_CASE("the state folder is $XDG_STATE_HOME if that is absolute, and else lies in the home") {
  const test::ScopedVariable home("HOME", "/home/someone");
  const auto folder_with = [](const std::optional<std::string>& setting) {
    const test::ScopedVariable state("XDG_STATE_HOME", setting);
    return user_state_folder().value().string();
  };
  CHECK(folder_with("/state") == "/state");
  CHECK(folder_with("state") == "/home/someone/.local/state");
  CHECK(folder_with(std::nullopt) == "/home/someone/.local/state");
}

}  // namespace
}  // namespace blobcheck::platform
