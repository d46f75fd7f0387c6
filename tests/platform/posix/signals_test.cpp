#include "platform/signals.h"

#include <thread>

#include "platform/posix/child_process.h"
#include "support/testing.h"

namespace blobcheck::platform {
namespace {

using namespace std::chrono_literals;

TEST_CASE("an interrupt requests a stop, and so does a second one that follows at once") {
  for (const int number : {SIGINT, SIGTERM}) {
    CHECK(test::fate_of([&] {
            const std::stop_token token = stop_on_interrupts();
            const bool was_requested = token.stop_requested();
            (void)std::raise(number);
            (void)std::raise(number);
            return !was_requested && token.stop_requested() ? 0 : 1;
          }) == 0);
  }
}

TEST_CASE("an interrupt that comes again after a second ends the process") {
  CHECK(test::fate_of([] {
          (void)stop_on_interrupts();
          (void)std::raise(SIGTERM);
          std::this_thread::sleep_for(1050ms);
          return std::raise(SIGTERM);
        }) == -SIGTERM);
}

TEST_CASE("interrupts can be left to end the process again, unless one has come") {
  const auto fate_after = [](int earlier_interrupts) {
    return test::fate_of([&] {
      (void)stop_on_interrupts();
      if (earlier_interrupts > 0) {
        (void)std::raise(SIGINT);
      }
      end_on_interrupts();
      return std::raise(SIGINT);
    });
  };
  CHECK(fate_after(0) == -SIGINT);
  CHECK(fate_after(1) == 0);
}

TEST_CASE(
    "a process that hangs exits with the given status once the delay is over, and no sooner") {
  const auto fate_of_sleep = [](std::chrono::milliseconds length) {
    return test::fate_of([&] {
      exit_after(1s, 7);
      std::this_thread::sleep_for(length);
      return 0;
    });
  };
  CHECK(fate_of_sleep(20s) == 7);
  CHECK(fate_of_sleep(10ms) == 0);
}

}  // namespace
}  // namespace blobcheck::platform
