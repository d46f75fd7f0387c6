#include "net/url.h"

#include "base/escape.h"
#include "support/testing.h"

namespace blobcheck::net {
namespace {

TEST_CASE("a site is a scheme, a host and a port, however a URL spells them") {
  CHECK(site_of("HTTPS://me:secret@LocalHost/a?b") == Site{"https://localhost:443", false});
  CHECK(site_of("http://[::1]:5000/") == Site{"http://[::1]:5000", true});
}

TEST_CASE("what is no HTTP or HTTPS URL has no site, and takes no query") {
  const std::string refusal = "the address is not a valid HTTP or HTTPS URL";
  for (const char* const url : {"", "/a", "localhost/a", "ftp://localhost/", "http://a b/"}) {
    CAPTURE(url);
    CHECK(failure_of([&] { site_of(url); }) == refusal);
    CHECK(failure_of([&] { with_query(url, {"a=b"}); }) == refusal);
  }
}

TEST_CASE("parameters are encoded, and follow those that a URL has") {
  CHECK(with_query("http://localhost/t", {"a=1", "a=2"}) == "http://localhost/t?a=1&a=2");
  CHECK(with_query("http://localhost/t?a=1", {"b=x&y"}) == "http://localhost/t?a=1&b=x%26y");
  CHECK(percent_decoded(with_query("http://localhost/t", {"scope=repository:a/b:pull"})) ==
        "http://localhost/t?scope=repository:a/b:pull");
}

}  // namespace
}  // namespace blobcheck::net
