#pragma once

#include <string>
#include <vector>

// URLs, as libcurl reads them. These load it, and throw HttpError for all but HTTP and HTTPS URLs.
namespace blobcheck::net {

// Whom a request goes to, and so whom a token may be shown.
struct Site {
  std::string text;  // "https://example.org:443", in lower case.
  bool is_plain_http = false;

  bool operator==(const Site&) const = default;
};

Site site_of(const std::string& url);

// `url`, with the login that `other` has, if both go to the same site.
std::string with_login_of(const std::string& other, const std::string& url);

// Each parameter is "name=value", and not yet encoded.
std::string with_query(const std::string& url, const std::vector<std::string>& parameters);

}  // namespace blobcheck::net
