#include <csignal>

#include "operations/check.h"
#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::operations {
namespace {

TEST_CASE("no call installs a signal handler") {
  const auto handlers = [] {
    std::vector<void (*)(int)> all;
    for (const int number : {SIGINT, SIGTERM, SIGBUS, SIGPIPE}) {
      struct sigaction action {};
      sigaction(number, nullptr, &action);
      all.push_back(action.sa_handler);
    }
    return all;
  };
  const auto before = handlers();
  const test::OllamaStore store;
  store.add_model("m", {std::string(2 * kMiB, 'x')});
  CHECK(check(Runtime({}), {.stores = {{store.path()}}}).verdict() == Verdict::clean);
  CHECK((handlers() == before));
}

}  // namespace
}  // namespace blobcheck::operations
