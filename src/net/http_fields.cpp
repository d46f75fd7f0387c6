#include "net/http_fields.h"

#include <algorithm>
#include <limits>
#include <map>

#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/json.h"

namespace blobcheck::net {
namespace {

void skip_any(std::string_view& text, std::string_view letters) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(letters)));
}

std::string take_until(std::string_view& text, std::string_view letters) {
  const std::string_view taken = text.substr(0, text.find_first_of(letters));
  text.remove_prefix(taken.size());
  return std::string(taken);
}

std::string take_parameter_value(std::string_view& text, std::string_view ends) {
  skip_any(text, "= \t");
  if (!text.starts_with('"')) {
    return take_until(text, ends);
  }
  std::string value;
  std::size_t at = 1;
  for (; at < text.size() && text[at] != '"'; ++at) {
    at += text[at] == '\\' && at + 1 < text.size() ? 1U : 0U;
    value += text[at];
  }
  text.remove_prefix(std::min(text.size(), at + 1));
  return value;
}

}  // namespace

std::optional<BearerChallenge> parse_bearer_challenge(std::string_view header) {
  BearerChallenge challenge;
  bool is_in_bearer = false;
  for (skip_any(header, ", \t"); !header.empty(); skip_any(header, ", \t")) {
    const std::string word = lower_case(take_until(header, "=, \t"));
    skip_any(header, " \t");
    if (!header.starts_with('=')) {
      is_in_bearer = word == "bearer" && challenge.realm.empty();
      continue;
    }
    const std::string value = take_parameter_value(header, ", \t");
    if (is_in_bearer && word == "realm") {
      challenge.realm = value;
    } else if (is_in_bearer && word == "service") {
      challenge.service = value;
    } else if (is_in_bearer && word == "scope") {
      challenge.scope = value;
    }
  }
  return challenge.realm.empty() ? std::nullopt : std::optional(challenge);
}

std::optional<std::string> parse_token(std::string_view body) {
  const formats::JsonValue reply = formats::parse_json(body);
  for (const char* const key : {"token", "access_token"}) {
    if (reply[key].is_string() && fits_in_header(reply[key].text)) {
      return reply[key].text;
    }
  }
  return std::nullopt;
}

std::chrono::seconds parse_rate_limit(std::string_view header) {
  constexpr std::uint64_t kMostSeconds = std::numeric_limits<std::int32_t>::max();
  std::uint64_t least_remaining = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t seconds = 0;
  for (const std::string_view quota : split(header, ',')) {
    std::map<std::string_view, std::optional<std::uint64_t>> parameters;
    for (const std::string_view parameter : split(quota, ';')) {
      if (const auto sides = split(parameter, '='); sides.size() == 2) {
        parameters[trimmed(sides[0])] = parse_count(trimmed(sides[1]));
      }
    }
    // The quota that is nearest its end is the one that refused us.
    const std::uint64_t remaining = parameters["r"].value_or(0);
    if (const auto reset = parameters["t"]; reset && remaining <= least_remaining) {
      seconds = remaining < least_remaining ? *reset : std::max(seconds, *reset);
      least_remaining = remaining;
    }
  }
  return std::chrono::seconds(std::min(seconds, kMostSeconds));
}

std::string parse_next_link(std::string_view header) {
  std::string target;
  for (skip_any(header, ",; \t"); !header.empty(); skip_any(header, ",; \t")) {
    if (header.starts_with('<')) {
      target = take_until(header, ">").substr(1);
      skip_any(header, ">");
      continue;
    }
    const std::string name = lower_case(take_until(header, "=,; \t"));
    skip_any(header, " \t");
    if (!header.starts_with('=')) {
      continue;
    }
    const std::string value = lower_case(take_parameter_value(header, ",; \t"));
    if (name == "rel" && (' ' + value + ' ').find(" next ") != std::string::npos) {
      return target;
    }
  }
  return "";
}

std::optional<ContentRange> parse_content_range(std::string_view header) {
  if (lower_case(take_until(header, " =")) != "bytes") {
    return std::nullopt;
  }
  skip_any(header, " =");
  const auto first = parse_count(take_until(header, "-"));
  skip_any(header, "-");
  const auto last = parse_count(take_until(header, "/"));
  skip_any(header, "/");
  const auto total = parse_count(header);
  if (!first || !last || *first > *last || (!total && header != "*") ||
      *last >= total.value_or(std::numeric_limits<std::int64_t>::max())) {
    return std::nullopt;
  }
  return ContentRange{{*first, *last - *first + 1}, total};
}

std::optional<std::uint64_t> parse_unsatisfied_range(std::string_view header) {
  if (lower_case(take_until(header, " =")) != "bytes") {
    return std::nullopt;
  }
  skip_any(header, " =");
  return header.starts_with("*/") ? parse_count(header.substr(2)) : std::nullopt;
}

}  // namespace blobcheck::net
