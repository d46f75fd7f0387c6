#include "net/source_failed.h"

#include "domain/messages/network.h"
#include "domain/messages/repair.h"
#include "support/testing.h"

namespace blobcheck::net {
namespace {

SourceSetback setback_after(const std::vector<Message>& causes) {
  about_repair::OriginsFailed failures;
  for (const Message& cause : causes) {
    failures.attempts.push_back({"localhost", cause});
  }
  return SourceFailed(failures).setback();
}

TEST_CASE("a login outweighs a bad copy, that an origin out of reach, and that a lack") {
  const std::vector<std::pair<Message, SourceSetback>> lightest_first{
      {about_network::LacksBlob{404}, SourceSetback::lacks_blob},
      {about_network::BadStatus{503}, SourceSetback::unreachable},
      {about_network::OffersOtherSize{1, 2, false}, SourceSetback::has_bad_copy},
      {about_network::WantsLogin{401}, SourceSetback::wants_login}};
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
  CHECK((setback_after({about_network::RuledOut{"OFFLINE"}}) == SourceSetback::unreachable));
  CHECK((setback_after({about_repair::NoSource{false, "host"}}) == SourceSetback::unreachable));
  CHECK(
      (setback_after({about_network::OffersOtherSize{1, 2, true}}) == SourceSetback::unreachable));
}

}  // namespace
}  // namespace blobcheck::net
