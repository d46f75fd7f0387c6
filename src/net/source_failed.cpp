#include "net/source_failed.h"

#include <algorithm>

#include "domain/messages/models.h"
#include "domain/messages/network.h"
#include "domain/messages/repair.h"

namespace blobcheck::net {
namespace {

SourceFailure setback_of(const Message& cause) {
  using enum SourceFailure;
  if (cause.as<about_network::PlainHttpRefused>() != nullptr) {
    return needs_plain_http;
  }
  if (const auto* const none = cause.as<about_repair::NoSource>()) {
    return none->origin_ruled_out ? unreachable : lacks_blob;
  }
  if (const auto* const other = cause.as<about_network::OffersOtherSize>()) {
    return other->is_web_page ? unreachable : has_bad_copy;  // A portal stands in the way.
  }
  if (cause.as<about_network::WantsLogin>() != nullptr ||
      cause.as<about_network::TokenRefused>() != nullptr) {
    return wants_login;
  }
  if (cause.as<about_network::LacksBlob>() != nullptr ||
      cause == about_network::Plain::tag_names_other_manifest ||
      cause == about_models::Plain::origin_tells_no_digest) {
    return lacks_blob;
  }
  if (cause.as<about_repair::OfferedManifestTooLarge>() != nullptr ||
      cause == about_repair::Plain::fetched_bytes_are_wrong ||
      cause == about_network::Plain::sent_other_bytes) {
    return has_bad_copy;
  }
  return unreachable;
}

}  // namespace

SourceFailed::SourceFailed(Message fact)
    : Failure(std::move(fact)), setback_(setback_of(message())) {}

SourceFailed SourceFailed::at_every_origin(const Attempts& attempts) {
  using enum SourceFailure;
  about_repair::OriginsFailed failures;
  for (const auto& [origin, failure] : attempts) {
    failures.attempts.push_back({origin, failure.message()});
  }
  for (const SourceFailure setback : {needs_plain_http, wants_login, has_bad_copy, unreachable}) {
    if (std::ranges::any_of(attempts,
                            [&](const auto& one) { return one.second.setback() == setback; })) {
      return {failures, setback};
    }
  }
  return {failures, lacks_blob};
}

}  // namespace blobcheck::net
