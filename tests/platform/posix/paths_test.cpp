#include "platform/paths.h"

#include "platform/process.h"
#include "platform/symlink_reader.h"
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

TEST_CASE("a link's destination has its directory resolved, and its own name kept") {
  const test::Scratch scratch;
  scratch.link("real/second", "nowhere");
  scratch.link("alias", "real");
  scratch.link("sub/first", "../alias/second");
  CHECK(link_destination(scratch.path("sub/first")) ==
        resolved_path(scratch.path()) / "real/second");
  CHECK_FALSE(link_destination(scratch.path("real")).has_value());
}

TEST_CASE("a link reader finds each link's destination, whichever link it read before") {
  const test::Scratch scratch;
  scratch.write("real/deep/file", "");
  scratch.write("sub/plain", "");
  scratch.link("alias", "real/deep");
  std::vector<std::string> names{"plain", "absent"};
  for (const std::string target :
       {"../alias/a", "../alias/b", "../alias/", "../alias/.", "../alias/..", "../alias/../c",
        "../real/a", "a", "..", "/", "/a"}) {
    names.push_back(std::to_string(names.size()));
    scratch.link("sub/" + names.back(), target);
  }
  SymlinkReader reader(scratch.path("sub"));
  for (const std::string& earlier : names) {
    for (const std::string& name : names) {
      (void)reader.destination_of(earlier);
      const auto* const found = reader.destination_of(name);
      CHECK((found != nullptr ? (found->directory / found->name).string() : "") ==
            link_destination(scratch.path("sub/" + name)).value_or(Path()).string());
    }
  }
}

TEST_CASE("the state directory is $XDG_STATE_HOME if that is absolute, and else lies in the home") {
  const test::ScopedVariable home("HOME", "/home/someone");
  const auto directory_with = [](const std::optional<std::string>& setting) {
    const test::ScopedVariable state("XDG_STATE_HOME", setting);
    return user_state_directory().value().string();
  };
  CHECK(directory_with("/state") == "/state");
  CHECK(directory_with("state") == "/home/someone/.local/state");
  CHECK(directory_with(std::nullopt) == "/home/someone/.local/state");
}

}  // namespace
}  // namespace blobcheck::platform
