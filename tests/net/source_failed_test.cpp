#include "net/source_failed.h"

#include "domain/messages/network.h"
#include "domain/messages/repair.h"
#include "support/testing.h"

namespace blobcheck::net {
namespace {

SourceFailure setback_after(const std::vector<Message>& causes) {
  SourceFailed::Attempts failures;
  for (const Message& cause : causes) {
    failures.emplace_back("localhost", SourceFailed(cause));
  }
  return SourceFailed::at_every_origin(failures).setback();
}

TEST_CASE("plain HTTP outweighs a login, that a bad copy, that no connection, and that a lack") {
  const std::vector<std::pair<Message, SourceFailure>> lightest_first{
      {about_network::LacksBlob{404}, SourceFailure::lacks_blob},
      {about_network::BadStatus{503}, SourceFailure::unreachable},
      {about_network::OffersOtherSize{1, 2, false}, SourceFailure::has_bad_copy},
      {about_network::WantsLogin{401}, SourceFailure::wants_login},
      {about_network::PlainHttpRefused{"http://localhost:80"}, SourceFailure::needs_plain_http}};
  std::vector<Message> causes;
  for (const auto& [cause, setback] : lightest_first) {
    causes.push_back(cause);
    const bool is_right_in_either_order =
        setback_after(causes) == setback &&
        setback_after({causes.rbegin(), causes.rend()}) == setback;
    CHECK(is_right_in_either_order);
  }
}

TEST_CASE("an origin that is ruled out, or behind a portal, is out of reach") {
  CHECK((setback_after({about_network::RuledOut{"OFFLINE"}}) == SourceFailure::unreachable));
  CHECK((setback_after({about_repair::NoSource{false, "host"}}) == SourceFailure::unreachable));
  CHECK(
      (setback_after({about_network::OffersOtherSize{1, 2, true}}) == SourceFailure::unreachable));
}

}  // namespace
}  // namespace blobcheck::net
