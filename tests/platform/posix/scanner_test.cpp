#include "platform/posix/scanner.h"

#include <fmt/format.h>

#include <array>
#include <boost/filesystem/operations.hpp>

#include "base/text.h"
#include "platform/error.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::platform {
namespace {

using Detail = ChangeFeed::Detail;

std::string told(const std::vector<Change>& changes) {
  constexpr std::array kKinds{"written", "closed", "new_directory", "other", "lost"};
  std::vector<std::string> words;
  for (const Change& change : changes) {
    words.push_back(
        fmt::format("{}({})", kKinds.at(static_cast<std::size_t>(change.kind)), change.name));
  }
  return join(words, " ");
}

// The directory "store", with the file "blob", is watched.
struct ScannedStore {
  explicit ScannedStore(Detail detail) {
    directory.write("store/blob", "bytes");
    directory.backdate("store/blob", std::chrono::hours(1));
    watch = scanner.add(directory.path("store"), detail).watch;
  }

  void rename(const std::string& from, const std::string& to) const {
    boost::filesystem::rename(directory.path(from), directory.path(to));
  }
  std::string scan() { return told(scanner.scan(watch)); }

  test::Scratch directory;
  Scanner scanner;
  WatchId watch = WatchId::none;
};

TEST_CASE("a scan names what came and went, once") {
  ScannedStore store(Detail::content);
  CHECK(store.scan() == "");
  store.directory.write("store/new", "x");
  store.directory.make_directory("store/inner");
  store.directory.link("store/link", "nowhere");
  store.directory.remove("store/blob");
  CHECK(store.scan() == "other(blob) new_directory(inner) other(link) written(new)");
  store.directory.write("store/inner/deeper", "x");
  CHECK(store.scan() == "");
}

TEST_CASE("a scan of content sees a write that keeps the size, and a scan of names does not") {
  for (const Detail detail : {Detail::content, Detail::names}) {
    ScannedStore store(detail);
    store.directory.write("store/blob", "BYTES");
    CHECK(store.scan() == (detail == Detail::content ? "written(blob)" : ""));
  }
}

TEST_CASE("a download that gets its final name no longer counts as being written") {
  ScannedStore store(Detail::content);
  store.directory.write("store/blob", "more bytes");
  store.rename("store/blob", "store/whole");
  CHECK(store.scan() == "other(blob) other(whole)");
}

TEST_CASE("a scan of names sees another file take a name") {
  ScannedStore store(Detail::names);
  store.directory.write("other", "bytes");
  store.rename("other", "store/blob");
  CHECK(store.scan() == "other(blob)");
}

TEST_CASE("a directory that goes or comes back is told with its entries") {
  ScannedStore store(Detail::names);
  store.rename("store", "away");
  CHECK(store.scan() == "other() other(blob)");
  CHECK(store.scan() == "");
  store.rename("away", "store");
  CHECK(store.scan() == "other() other(blob)");
}

TEST_CASE("a directory's new rights are a change of its own") {
  ScannedStore store(Detail::content);
  boost::filesystem::permissions(store.directory.path("store"),
                                 boost::filesystem::owner_all | boost::filesystem::others_exe);
  CHECK(store.scan() == "other()");
}

TEST_CASE("every path to a directory gives one watch, which keeps the most detail") {
  ScannedStore store(Detail::names);
  store.directory.link("alias", "store");
  const Scanner::Added again = store.scanner.add(store.directory.path("alias"), Detail::content);
  CHECK(again.watch == store.watch);
  CHECK_FALSE(again.is_new_directory);
  CHECK(store.scanner.add(store.directory.path(), Detail::names).is_new_directory);
  CHECK(store.scan() == "other(blob)");

  (void)store.scanner.add(store.directory.path("store"), Detail::names);
  store.directory.write("store/blob", "BYTES");
  CHECK(store.scan() == "written(blob)");
}

TEST_CASE("a watched file tells of a write under another of its names") {
  ScannedStore store(Detail::names);
  store.directory.hard_link("second", "store/blob");
  const WatchId file = store.scanner.add(store.directory.path("store/blob"), Detail::content).watch;
  store.directory.write("second", "BYTES");
  const std::vector<Change> changes = store.scanner.scan(file);
  REQUIRE(told(changes) == "written()");
  CHECK(changes.front().watch == file);
}

TEST_CASE("a watch that was removed tells nothing, and an absent path gets none") {
  ScannedStore store(Detail::content);
  store.scanner.remove(store.watch);
  store.directory.remove("store/blob");
  CHECK(store.scan() == "");
  CHECK_THROWS_AS(store.scanner.add(store.directory.path("absent"), Detail::names), Error);
  CHECK(store.scanner.watches().empty());
  CHECK(store.scanner.add(store.directory.path("store"), Detail::names).is_new_directory);
}

TEST_CASE("a mount over a watched directory means that anything may have changed") {
  const Snapshot below{FileInfo{.type = FileType::directory, .device = 1}};
  const Snapshot above{FileInfo{.type = FileType::directory, .device = 2}};
  CHECK(told(changes_between(below, above, WatchId::none)) == "lost()");
}

TEST_CASE("a write whose time was put back is still a change") {
  const auto changed_at = [](std::int64_t ctime_ns) {
    return Snapshot{.entries = {{"blob", {FileType::regular, 1, {{.ctime_ns = ctime_ns}}}}}};
  };
  CHECK(told(changes_between(changed_at(1), changed_at(2), WatchId::none)) == "other(blob)");
}

}  // namespace
}  // namespace blobcheck::platform
