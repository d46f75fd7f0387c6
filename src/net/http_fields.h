#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/ranges.h"

// The parts of a registry's answers that libcurl does not parse.
namespace blobcheck::net {

struct BearerChallenge {
  std::string realm;
  std::string service;
  std::string scope;
};

// From WWW-Authenticate, which may offer other schemes too (RFC 9110, section 11.6.1).
std::optional<BearerChallenge> parse_bearer_challenge(std::string_view header);

// From a token server's JSON. Nothing unless it is fit to stand in a header.
std::optional<std::string> parse_token(std::string_view body);

// How long until requests are let in again, from a RateLimit field such as `"api";r=0;t=55`: `r` is
// what remains of a quota, and `t` the seconds until it is renewed. 0 if it does not say.
std::chrono::seconds parse_rate_limit(std::string_view header);

// The target of rel="next" in a Link field (RFC 8288). Empty if there is none.
std::string parse_next_link(std::string_view header);

struct ContentRange {
  ByteRange range;
  std::optional<std::uint64_t> total;
};

// "bytes 0-499/1234" or "bytes 0-499/*".
std::optional<ContentRange> parse_content_range(std::string_view header);
// The size in "bytes */1234", with which a server refuses a range past the end.
std::optional<std::uint64_t> parse_unsatisfied_range(std::string_view header);

}  // namespace blobcheck::net
