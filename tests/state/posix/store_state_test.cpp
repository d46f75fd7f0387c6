#include <sys/stat.h>
#include <unistd.h>

#include "state/state_directory.h"
#include "support/testing.h"

namespace blobcheck::state {
namespace {

TEST_CASE_FIXTURE(StateDirectory, "a stamp is used only by a run that could erase it") {
  constexpr uid_t kNobody = 65534;
  const uid_t user = geteuid();
  const uid_t other = user == 0 ? kNobody : user;  // Root may write anywhere.
  const mode_t mask = umask(022);
  run().save("blob", stamp);
  umask(mask);
  REQUIRE(chmod(path().c_str(), 0755) == 0);
  for (const mode_t mode : {0555U, 0777U}) {
    REQUIRE(chmod(path(StorePath(files().at(0)).parent().text()).c_str(), mode) == 0);
    REQUIRE(setresuid(other, other, user) == 0);
    StoreState state = run();
    const bool is_used = state.stamp("blob").has_value();
    REQUIRE(setresuid(user, user, user) == 0);
    CHECK(is_used == (mode == 0777));
    CHECK(test::contains(state.first_problem(), "are not used") != is_used);
  }
}

TEST_CASE("the state directory comes from the first variable that is set and usable") {
  const test::ScopedVariable home("HOME", "/home/me");
  const auto directory_with = [](const char* own, const char* of_unit, const char* xdg) {
    const test::ScopedVariable first("BLOBCHECK_STATE_DIR", own);
    const test::ScopedVariable second("STATE_DIRECTORY", of_unit);
    const test::ScopedVariable third("XDG_STATE_HOME", xdg);
    return default_state_directory().value();
  };
  CHECK(directory_with("/own", "/a:/b", "/xdg") == "/own");
  CHECK(directory_with("", "/a:/b", "/xdg") == "/a");
  CHECK(directory_with("", "", "/xdg") == "/xdg/blobcheck");
  CHECK(directory_with("", "", "relative") == "/home/me/.local/state/blobcheck");
}

}  // namespace
}  // namespace blobcheck::state
