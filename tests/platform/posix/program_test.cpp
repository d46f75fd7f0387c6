#include "platform/program.h"

#include "support/testing.h"

namespace blobcheck::platform {
namespace {

TEST_CASE("a program gets its words as they are, and more input than a pipe holds") {
  const ProgramResult result =
      run_program({{"sh", "-c", R"(printf '[%s]' "$@" >&2; wc -c)", "sh", "", "a 'b' $c"},
                   std::string(300'000, 'x')});
  CHECK(result.succeeded());
  CHECK(result.failure.empty());
  CHECK(result.errors == "[][a 'b' $c]");
  CHECK(std::stoi(result.output) == 300'000);
}

TEST_CASE("a program that reads nothing and never stops writing is killed at its time limit") {
  const ProgramResult result =
      run_program({{"yes"}, std::string(300'000, 'x'), std::chrono::milliseconds(200)});
  CHECK(result.end == ProgramResult::End::timed_out);
  CHECK(result.output.size() <= kMostProgramOutput);
  CHECK(result.failure.starts_with("yes was killed"));
}

TEST_CASE("a program that is absent is told apart from one that cannot be started") {
  CHECK(run_program({{"/no/such/program"}}).end == ProgramResult::End::absent);
  CHECK(run_program({{"/dev/null"}}).end == ProgramResult::End::not_started);
  CHECK(can_find_program("sh"));
  CHECK_FALSE(can_find_program("no such program"));
}

}  // namespace
}  // namespace blobcheck::platform
