#include "net/source_failed.h"

#include <algorithm>

#include "domain/messages/models.h"
#include "domain/messages/network.h"
#include "domain/messages/repair.h"

namespace blobcheck::net {
namespace {

SourceSetback setback_of(const Message& cause);

SourceSetback weightiest_setback(const about_repair::OriginsFailed& failures) {
  using enum SourceSetback;
  for (const SourceSetback setback : {wants_login, has_bad_copy, unreachable}) {
    if (std::any_of(failures.attempts.begin(), failures.attempts.end(),
                    [&](const auto& attempt) { return setback_of(attempt.cause) == setback; })) {
      return setback;
    }
  }
  return lacks_blob;
}

SourceSetback setback_of(const Message& cause) {
  using enum SourceSetback;
  if (const auto* const failures = cause.as<about_repair::OriginsFailed>()) {
    return weightiest_setback(*failures);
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

SourceSetback SourceFailed::setback() const {
  return setback_of(message());
}

}  // namespace blobcheck::net
