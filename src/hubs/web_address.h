#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace blobcheck::hubs {

// A URL that a file supplies, taken apart for its identifiers. No request is ever sent to it, so
// this needs no libcurl.
struct WebAddress {
  std::string host;                // In lower case, with its port but without a login.
  std::vector<std::string> words;  // Of the path, each decoded.
  std::string query;

  // HTTP, HTTPS, SSH, or Git's "user@host:path".
  static std::optional<WebAddress> parse(std::string_view url);

  // Whether it lies below `site`, a URL. If so, the site's own words are removed.
  bool enter(std::string_view site);
  // Empty if the query has none of that name.
  [[nodiscard]] std::string parameter(std::string_view name) const;
};

// The URL in that variable, or else of the public host. It ends in a slash.
std::string endpoint_from(const char* variable, const std::string& public_host);

// Percent-encoded, and its slashes too.
std::string as_one_word(std::string_view text);

}  // namespace blobcheck::hubs
