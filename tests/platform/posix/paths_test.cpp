#include "platform/paths.h"

#include "platform/link_reader.h"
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
  LinkReader reader(scratch.path("sub"));
  for (const std::string& earlier : names) {
    for (const std::string& name : names) {
      (void)reader.destination_of(earlier);
      const auto* const found = reader.destination_of(name);
      CHECK((found != nullptr ? (found->folder / found->name).string() : "") ==
            link_destination(scratch.path("sub/" + name)).value_or(Path()).string());
    }
  }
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
