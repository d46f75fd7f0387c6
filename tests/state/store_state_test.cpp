#include "state/store_state.h"

#include <thread>

#include "base/text.h"
#include "state/envelope.h"
#include "state/state_directory.h"
#include "support/bytes.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::state {
namespace {

using std::chrono::days;

TEST_CASE_FIXTURE(StateDirectory,
                  "absent state is no problem, and asking for it makes no directory") {
  StoreState state = run();
  CHECK_FALSE(state.checkpoints(digest));
  CHECK_FALSE(state.stamp("blob"));
  CHECK(state.cursor("") == ResumeCursor{});
  state.erase_stamp("blob");
  state.clear_out_checkpoints();
  CHECK(state.first_problem().empty());
  CHECK_FALSE(exists("state"));
}

TEST_CASE_FIXTURE(StateDirectory,
                  "checkpoints serve every store, and a stamp only its own file" * needs_posix()) {
  make_directory("store");
  link("alias", "store");
  run().save(digest, checkpoints);
  run().save("blob", stamp);
  CHECK(run("other").checkpoints(digest).value().values == checkpoints.values);
  CHECK(run("alias").stamp("blob").value().verified_ns == 5);
  CHECK_FALSE(run("other").stamp("blob"));
  CHECK_FALSE(run().stamp("another blob"));
}

TEST_CASE_FIXTURE(StateDirectory, "each part of a store has a turn of its own") {
  run().save_cursor("0/2", ResumeCursor{"next"});
  CHECK(run().cursor("0/2") == ResumeCursor{"next"});
  CHECK(run().cursor("1/2") == ResumeCursor{});
}

TEST_CASE_FIXTURE(StateDirectory,
                  "a stamp can be erased by a run that began before it was written") {
  run().save("first", stamp);
  StoreState early = run();
  CHECK_FALSE(early.stamp("blob"));
  run().save("blob", stamp);
  early.erase_stamp("blob");
  CHECK_FALSE(run().stamp("blob"));
}

TEST_CASE_FIXTURE(StateDirectory, "damaged or newer files are absent, and give one problem, once") {
  run().save(digest, checkpoints);
  run().save("blob", stamp);
  std::string bytes = "blobcheck checkpoints rubbish";
  std::string cause = "damaged";
  SUBCASE("damaged") {}
  SUBCASE("newer") {
    bytes = Encoder("checkpoints", 2).sealed();
    cause = "another version";
  }
  for (const std::string& file : files()) {
    write(file, bytes);
  }
  for (const bool is_first_run : {true, false}) {
    StoreState state = run();
    CHECK_FALSE(state.checkpoints(digest));
    CHECK_FALSE(state.stamp("blob"));
    const std::string problem = state.first_problem();
    CHECK(problem.empty() != is_first_run);
    CHECK(test::contains(problem, path(checkpoint_file())) == is_first_run);
    CHECK(test::contains(problem, cause) == is_first_run);
  }
}

TEST_CASE_FIXTURE(StateDirectory,
                  "a link among the state is a problem, and is not written through" *
                      needs_posix()) {
  make_directory("elsewhere");
  link("state/checkpoints", path("elsewhere"));
  StoreState state = run();
  state.save(digest, checkpoints);
  CHECK(test::contains(state.first_problem(), path("state/checkpoints")));
  CHECK(files("elsewhere").empty());
}

TEST_CASE_FIXTURE(StateDirectory, "runs that write the same file at once never see a part of it") {
  const auto write_and_read = [&](std::size_t values, bool& was_whole) {
    for (int round = 0; round < 20; ++round) {
      StoreState state = run();
      state.save(digest, {4096, std::vector<ChainValue>(values)});
      was_whole = was_whole && state.checkpoints(digest) && state.first_problem().empty();
    }
  };
  bool mine = true;
  bool theirs = true;
  std::thread other(write_and_read, 300, std::ref(theirs));
  write_and_read(1, mine);
  other.join();
  CHECK((mine && theirs));
  CHECK(files() == Texts{checkpoint_file()});
}

TEST_CASE_FIXTURE(StateDirectory,
                  "a file is cleared out only after 90 days in which no run wanted it") {
  run().save(digest, checkpoints);
  backdate(checkpoint_file(), days(89));
  run().clear_out_checkpoints();
  REQUIRE(exists(checkpoint_file()));

  backdate(checkpoint_file(), days(91));
  StoreState wanting = run();
  wanting.keep_checkpoints(digest);
  wanting.clear_out_checkpoints();
  run().clear_out_checkpoints();
  REQUIRE(exists(checkpoint_file()));

  backdate(checkpoint_file(), days(91));
  run().clear_out_checkpoints();
  CHECK_FALSE(exists(checkpoint_file()));
}

TEST_CASE_FIXTURE(StateDirectory,
                  "a blank file makes way for checkpoints, and is never cleared out") {
  for (const std::string& bytes : Texts{"", "blobch", std::string(5000, '\0')}) {
    write(checkpoint_file(), bytes);
    backdate(checkpoint_file(), days(91));
    run().clear_out_checkpoints();
    CHECK(exists(checkpoint_file()));
    run().save(digest, checkpoints);
    CHECK(run().checkpoints(digest));
  }
}

TEST_CASE_FIXTURE(StateDirectory, "an old draft of ours and an unwanted stamp are cleared out") {
  run().save("blob", stamp);
  write("state/checkpoints/.draft-0123456789abcdef", encode(checkpoints));
  for (const std::string& file : files()) {
    backdate(file, days(91));
  }
  run().clear_out_checkpoints();
  run().clear_out_stamps();
  CHECK(files().empty());
}

TEST_CASE_FIXTURE(StateDirectory, "checkpoints that another run saves meanwhile are seen") {
  StoreState lasting = run();
  CHECK_FALSE(lasting.checkpoints(digest));
  run().save(digest, checkpoints);
  CHECK(lasting.checkpoints(digest));
}

TEST_CASE_FIXTURE(StateDirectory,
                  "a file of ours by name alone is never replaced, touched or erased") {
  for (const std::string& bytes : Texts{"weights", std::string(5000, '\0') + "weights"}) {
    write(checkpoint_file(), bytes);
    backdate(checkpoint_file(), days(91));
    const auto before = platform::info_of(path(checkpoint_file())).value();
    run().clear_out_checkpoints();
    StoreState state = run();
    CHECK_FALSE(state.checkpoints(digest));
    state.save(digest, checkpoints);
    state.clear_out_checkpoints();
    CHECK(platform::info_of(path(checkpoint_file())).value().is_unchanged(before));
    CHECK(test::contains(state.first_problem(), "left alone"));
  }
}

TEST_CASE_FIXTURE(StateDirectory, "a file under any other name is never cleared out") {
  run().save("blob", stamp);
  const std::string stamps = StorePath(files().at(0)).parent().text();
  for (const std::string& file : Texts{stamps + "/notes", "state/checkpoints/epoch-1",
                                       "state/checkpoints/.draft-1", checkpoint_file() + ".old"}) {
    write(file, "");
    backdate(file, days(91));
    run().clear_out_checkpoints();
    run().clear_out_stamps();
    CHECK(exists(file));
  }
}

}  // namespace
}  // namespace blobcheck::state
