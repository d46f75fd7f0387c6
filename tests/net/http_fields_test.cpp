#include "net/http_fields.h"

#include "support/testing.h"

namespace blobcheck::net {
namespace {

Texts parts_of_challenge(std::string_view header) {
  const auto challenge = parse_bearer_challenge(header);
  return challenge ? Texts{challenge->realm, challenge->service, challenge->scope} : Texts();
}

TEST_CASE("a Bearer challenge is read in any order, case, spacing and quoting") {
  CHECK(parts_of_challenge(R"(Bearer realm="https://a/t",service="s",scope="r:m:pull,push")") ==
        Texts{"https://a/t", "s", "r:m:pull,push"});
  CHECK(parts_of_challenge(R"(bEARER  Service = s , REALM="a\"b")") == Texts{"a\"b", "s", ""});
}

TEST_CASE("a Bearer challenge takes nothing from the other schemes in its header") {
  CHECK(parts_of_challenge(R"(Basic realm="x", Bearer realm="y", Digest realm="z", scope="z")") ==
        Texts{"y", "", ""});
}

TEST_CASE("the next page is the link whose relation is next, wherever it stands") {
  CHECK(parse_next_link(R"(</a>; rel="prev", </b?c=1,2;3>; title="x"; REL="last next")") ==
        "/b?c=1,2;3");
  CHECK(parse_next_link("</a>;rel=next;title=x") == "/a");
  for (const char* const header :
       {"", "<", "rel=next", "</a>; rel=nextdoor", R"(</a>; title="; rel=next")"}) {
    CAPTURE(header);
    CHECK(parse_next_link(header) == "");
  }
}

TEST_CASE("a header with no Bearer realm is no challenge") {
  for (const char* const header :
       {"", "Bearer", "Bearer service=s", "Basic realm=\"Bearer\"", "Bearer realm=\"", "=,=="}) {
    CAPTURE(header);
    CHECK(parts_of_challenge(header).empty());
  }
}

TEST_CASE("a token is taken from `token`, or else from `access_token`") {
  CHECK(parse_token(R"({"access_token": "b", "token": "a.-_="})") == "a.-_=");
  CHECK(parse_token(R"({"token": "", "access_token": "b"})") == "b");
}

TEST_CASE("a reply gives no token unless it holds one that can stand in a header") {
  for (const char* const body : {"", "<html>", "[]", "{}", R"({"token": 1})", R"({"token": "a b"})",
                                 R"({"token": "a\r\nHost: b"})"}) {
    CAPTURE(body);
    CHECK_FALSE(parse_token(body).has_value());
  }
}

TEST_CASE("a RateLimit field gives the time until the spent quota is renewed") {
  CHECK(parse_rate_limit(R"("resolvers";r=0;t=55)").count() == 55);
  CHECK(parse_rate_limit(R"("api"; t = 7; r = 0; pk=:YQ==:)").count() == 7);
  CHECK(parse_rate_limit(R"("day";r=90;t=8000, "a";r=0;t=3, "b";r=0;t=9, "c";r=0;t=4)").count() ==
        9);
}

TEST_CASE("a RateLimit field that is malformed asks for no wait, and a huge one does not wrap") {
  for (const char* const header : {"", ";,=", R"("api";r=0)", R"("api";r=0;t=-5)", "t=soon"}) {
    CAPTURE(header);
    CHECK(parse_rate_limit(header).count() == 0);
  }
  CHECK(parse_rate_limit(R"("api";r=0;t=9000000000000000000)").count() > 86'400);
}

TEST_CASE("a Content-Range gives its range, and its total if it has one") {
  const ContentRange known = parse_content_range("bytes 5-9999999999/10000000000").value();
  CHECK(known.range == ByteRange{5, 9'999'999'995});
  CHECK(known.total == 10'000'000'000U);
  const ContentRange open = parse_content_range("Bytes 0-0/*").value();
  CHECK(open.range == ByteRange{0, 1});
  CHECK_FALSE(open.total.has_value());
}

TEST_CASE("a Content-Range that is malformed, backwards or past its total is refused") {
  for (const char* const header :
       {"", "items 0-1/2", "bytes */5", "bytes 0-1", "bytes 2-1/5", "bytes 0-5/5", "bytes 0-1/x",
        "bytes 0-18446744073709551615/*"}) {
    CAPTURE(header);
    CHECK_FALSE(parse_content_range(header).has_value());
  }
}

}  // namespace
}  // namespace blobcheck::net
