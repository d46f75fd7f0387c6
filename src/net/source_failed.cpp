#include "net/source_failed.h"

#include <algorithm>

#include "base/text.h"
#include "domain/messages/network.h"

namespace blobcheck::net {

SourceFailed SourceFailed::at_every_origin(const Attempts& attempts) {
  using enum SourceFailure;
  std::vector<std::string> messages;
  for (const auto& [origin, failure] : attempts) {
    messages.push_back(origin + ": " + failure.message());
  }
  messages.erase(std::unique(messages.begin(), messages.end()), messages.end());
  for (const SourceFailure cause : {needs_plain_http, wants_login, has_bad_copy, unreachable}) {
    if (std::ranges::any_of(attempts,
                            [&](const auto& one) { return one.second.cause() == cause; })) {
      return {join(messages, "; "), cause};
    }
  }
  return {join(messages, "; "), lacks_blob};
}

SourceFailed SourceFailed::wrong_size(std::uint64_t offered, std::uint64_t expected,
                                      bool is_web_page) {
  return {about_network::OffersOtherSize{offered, expected, is_web_page},
          is_web_page ? SourceFailure::unreachable : SourceFailure::has_bad_copy};
}

}  // namespace blobcheck::net
