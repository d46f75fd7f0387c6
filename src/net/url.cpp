#include "net/url.h"

#include <fmt/core.h>

#include <memory>

#include "base/text.h"
#include "net/curl_library.h"
#include "net/http.h"

namespace blobcheck::net {
namespace {

class ParsedUrl {
 public:
  explicit ParsedUrl(const std::string& url) {
    set(CURLUPART_URL, url, 0);
    require(part(CURLUPART_SCHEME) == "http" || part(CURLUPART_SCHEME) == "https");
  }

  void set(CURLUPart which, const std::string& text, unsigned flags) {
    require(handle_ && curl_.url_set(handle_.get(), which, text.c_str(), flags) == CURLUE_OK);
  }

  [[nodiscard]] std::string part(CURLUPart which, unsigned flags = 0) const {
    char* text = nullptr;
    require(curl_.url_get(handle_.get(), which, &text, flags) == CURLUE_OK);
    const std::unique_ptr<char, void (*)(void*)> owned(text, curl_.free);
    return text;
  }

 private:
  static void require(bool is_valid) {
    if (!is_valid) {
      throw HttpError(HttpError::Cause::other, "the address is not a valid HTTP or HTTPS URL");
    }
  }

  const CurlLibrary& curl_ = CurlLibrary::get();
  std::unique_ptr<CURLU, void (*)(CURLU*)> handle_{curl_.url(), curl_.url_cleanup};
};

}  // namespace

Site site_of(const std::string& url) {
  const ParsedUrl parsed(url);
  const std::string scheme = parsed.part(CURLUPART_SCHEME);
  return {fmt::format("{}://{}:{}", scheme, lower_case(parsed.part(CURLUPART_HOST)),
                      parsed.part(CURLUPART_PORT, CURLU_DEFAULT_PORT)),
          scheme == "http"};
}

std::string with_login_of(const std::string& other, const std::string& url) {
  const auto start_of_authority = [](const std::string& text) { return text.find("//") + 2; };
  const auto login_in = [&](const std::string& text) {
    const std::size_t start = start_of_authority(text);
    const std::string authority = text.substr(start, text.find_first_of("/?#", start) - start);
    return authority.substr(0, authority.rfind('@') + 1);
  };
  const std::string login = login_in(other);
  if (login.empty() || site_of(other) != site_of(url)) {
    return url;
  }
  std::string complete = ParsedUrl(url).part(CURLUPART_URL);
  return complete.replace(start_of_authority(complete), login_in(complete).size(), login);
}

std::string with_query(const std::string& url, const std::vector<std::string>& parameters) {
  ParsedUrl parsed(url);
  for (const std::string& parameter : parameters) {
    parsed.set(CURLUPART_QUERY, parameter, CURLU_APPENDQUERY | CURLU_URLENCODE);
  }
  return parsed.part(CURLUPART_URL);
}

}  // namespace blobcheck::net
