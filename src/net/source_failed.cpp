#include "net/source_failed.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"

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
  if (is_web_page) {
    return {fmt::format(
                "the server sent a web page of {} bytes instead of the blob, which has {} bytes",
                offered, expected),
            SourceFailure::unreachable};
  }
  return {
      fmt::format("the server's own copy is too {}: it has {} bytes{}, and the blob should have {}",
                  offered < expected ? "short" : "long", offered,
                  offered < kKiB ? "" : " (" + format_size(offered) + ")", expected),
      SourceFailure::has_bad_copy};
}

}  // namespace blobcheck::net
