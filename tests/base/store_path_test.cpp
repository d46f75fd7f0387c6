#include "base/store_path.h"

#include <stdexcept>

#include "support/testing.h"

namespace blobcheck {
namespace {

using namespace std::string_literals;

TEST_CASE("no system takes a path that leads up, starts at the root or has an empty name") {
  for (const NameRules rules : {NameRules::posix, NameRules::windows}) {
    for (const std::string& text :
         Texts{"..", "../a", "a/../b", "a/..", ".", "a/./b", "/a", "a/", "a//b", "a\0b"s}) {
      CAPTURE(text);
      CHECK_FALSE(StorePath::parse(text, rules).has_value());
    }
  }
}

TEST_CASE("only Windows refuses backslashes, drives, streams, devices and dots at the end") {
  for (const char* const text :
       {"..\\x", "a\\b", "C:", "C:x", "a/file:stream", "NUL", "a/con/b", "aux.txt", "Prn .tar.gz",
        "COM1", "lpt9.x", "com\u00b2", "CONIN$", "conout$", "a.", "a./b", "...", ".. ", "a "}) {
    CAPTURE(text);
    CHECK_FALSE(StorePath::parse(text, NameRules::windows).has_value());
    CHECK(StorePath::parse(text, NameRules::posix).value().text() == text);
  }
}

TEST_CASE("every system takes names that only resemble those") {
  for (const NameRules rules : {NameRules::posix, NameRules::windows}) {
    for (const char* const text :
         {"", "blobs/sha256-ab", ".blobcheck", "..a", "a..b", " a b", "com", "com10", "config.json",
          "null", "a.nul", "\u6a21\u578b"}) {
      CAPTURE(text);
      CHECK(StorePath::parse(text, rules).value().text() == text);
    }
  }
}

TEST_CASE("joining adds plain names, and throws at any other") {
  CHECK(StorePath() / "a" / "" / "b/c" == StorePath("a/b/c"));
  CHECK_THROWS_AS(StorePath("a") / "..", std::invalid_argument);
  CHECK_THROWS_AS(StorePath("a") / "/b", std::invalid_argument);
  CHECK_THROWS_AS(StorePath("../a"), std::invalid_argument);
}

TEST_CASE("a path is its parent and its name, and the top is its own parent") {
  const StorePath path("a/b/c");
  CHECK(path.parent() == StorePath("a/b"));
  CHECK(path.name() == "c");
  CHECK(path.names() == std::vector<std::string_view>{"a", "b", "c"});
  CHECK(StorePath("a").parent().is_top());
  CHECK(StorePath().parent().is_top());
  CHECK(StorePath().names().empty());
}

TEST_CASE("a path lies within a directory only by whole names") {
  const StorePath path("ab/c");
  CHECK(path.within(StorePath()) == path);
  CHECK(path.within(StorePath("ab")) == StorePath("c"));
  CHECK(path.within(path) == StorePath());
  CHECK_FALSE(path.within(StorePath("a")).has_value());
  CHECK_FALSE(path.within(StorePath("ab/c/d")).has_value());
}

TEST_CASE("a path on this machine lies within a root only by whole names that do not lead up") {
  CHECK(StorePath::within("/store", "/store/a/b") == StorePath("a/b"));
  CHECK(StorePath::within("/store/", "/store/a/") == StorePath("a"));
  CHECK(StorePath::within("/store", "/store") == StorePath());
  CHECK(StorePath::within("/", "/a") == StorePath("a"));
  for (const char* const outside : {"/store2/a", "/", "/store/../a", "store/a"}) {
    CAPTURE(outside);
    CHECK_FALSE(StorePath::within("/store", outside).has_value());
  }
}

TEST_CASE("a path under a root is found within it again") {
  for (const StorePath& path : {StorePath(), StorePath("a/b")}) {
    CHECK(StorePath::within("/store", path.under("/store")) == path);
  }
}

}  // namespace
}  // namespace blobcheck
