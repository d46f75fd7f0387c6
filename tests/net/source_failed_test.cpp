#include "net/source_failed.h"

#include "net/address.h"
#include "support/testing.h"

namespace blobcheck::net {
namespace {

TEST_CASE("plain HTTP outweighs a login, that a bad copy, that no connection, and that a lack") {
  using enum SourceFailure;
  SourceFailed::Attempts attempts;
  for (const SourceFailure cause :
       {lacks_blob, unreachable, has_bad_copy, wants_login, needs_plain_http}) {
    attempts.emplace_back("localhost", SourceFailed("it failed", cause));
    CHECK((SourceFailed::at_every_origin(attempts).cause() == cause));
    CHECK((SourceFailed::at_every_origin({attempts.rbegin(), attempts.rend()}).cause() == cause));
  }
}

TEST_CASE("an origin that a variable rules out is unreachable") {
  try {
    require_allowed({.shown = "localhost", .ruled_out_by = "OFFLINE"});
    FAIL("it was allowed");
  } catch (const SourceFailed& failure) {
    CHECK((failure.cause() == SourceFailure::unreachable));
  }
}

TEST_CASE("a web page of the wrong size means an unreachable origin, and other bytes a bad copy") {
  CHECK((SourceFailed::wrong_size(1, 2, true).cause() == SourceFailure::unreachable));
  CHECK((SourceFailed::wrong_size(1, 2, false).cause() == SourceFailure::has_bad_copy));
}

}  // namespace
}  // namespace blobcheck::net
