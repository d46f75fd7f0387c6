#include <algorithm>

#include "fuzz/targets.h"
#include "net/http_fields.h"
#include "repair/quarantine/record.h"
#include "repair/refusal.h"

namespace blobcheck::fuzz {
namespace {

std::string quoted_parameter(std::string_view name, std::string_view value) {
  std::string text = std::string(name) + "=\"";
  for (const char letter : value) {
    text.append(letter == '"' || letter == '\\' ? "\\" : "").push_back(letter);
  }
  return text + "\", ";
}

}  // namespace

bool record(std::string_view input) {
  QuarantineRecord read;
  try {
    read = repair::decode_record(input);
  } catch (const repair::Refusal&) {
    return false;
  }
  for (const std::string& path : {read.path.text(), read.parent.text()}) {
    require(('/' + path + '/').find("/../") == std::string::npos && !path.starts_with('/') &&
                path.find('\0') == std::string::npos,
            "a record names no path outside the store");
  }
  const QuarantineRecord again = repair::decode_record(repair::encode(read));
  require(!read.path.is_top() && again.path == read.path && again.parent == read.parent &&
              again.digest == read.digest && again.models == read.models,
          "a record reads back");
  return true;
}

bool challenge(std::string_view input) {
  const auto read = net::parse_bearer_challenge(input);
  if (!read) {
    return false;
  }
  const auto again = net::parse_bearer_challenge(
      "Basic realm=\"other\", Bearer " + quoted_parameter("scope", read->scope) +
      quoted_parameter("realm", read->realm) + quoted_parameter("service", read->service));
  require(again && again->realm == read->realm && again->service == read->service &&
              again->scope == read->scope,
          "a challenge reads back, also after one of another scheme");
  return true;
}

bool token(std::string_view input) {
  const auto read = net::parse_token(input);
  require(!read || (!read->empty() &&
                    std::all_of(read->begin(), read->end(),
                                [](unsigned char byte) { return byte > ' ' && byte < 0x7f; })),
          "a token is one word that cannot end a header");
  return read.has_value();
}

bool content_range(std::string_view input) {
  const auto read = net::parse_content_range(input);
  if (!read) {
    return false;
  }
  const auto [range, total] = *read;
  require(range.end() > range.offset, "a range is not empty and does not wrap");
  require(!total || range.end() <= *total, "a range is inside the whole");
  const auto again = net::parse_content_range("bytes " + std::to_string(range.offset) + '-' +
                                              std::to_string(range.end() - 1) + '/' +
                                              (total ? std::to_string(*total) : "*"));
  require(again && again->range == range && again->total == total, "a range reads back");
  return true;
}

}  // namespace blobcheck::fuzz
