#include "net/curl_library.h"

#include "domain/messages/network.h"
#include "net/http.h"
#include "platform/shared_library.h"

namespace blobcheck::net {
namespace {

CurlLibrary load_curl() {
  const auto library = platform::SharedLibrary::load("curl", 4);
  if (!library) {
    throw HttpError(HttpError::Cause::other, about_network::Plain::libcurl_absent);
  }
  const auto bind = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(library->function(name));
    if (function == nullptr) {
      throw HttpError(HttpError::Cause::other, about_network::Plain::libcurl_too_old);
    }
  };
  CurlLibrary curl{};
  bind(curl.easy_init, "curl_easy_init");
  bind(curl.easy_cleanup, "curl_easy_cleanup");
  bind(curl.easy_reset, "curl_easy_reset");
  bind(curl.set, "curl_easy_setopt");
  bind(curl.info, "curl_easy_getinfo");
  bind(curl.easy_perform, "curl_easy_perform");
  bind(curl.easy_header, "curl_easy_header");
  bind(curl.easy_strerror, "curl_easy_strerror");
  bind(curl.slist_append, "curl_slist_append");
  bind(curl.slist_free_all, "curl_slist_free_all");
  bind(curl.url, "curl_url");
  bind(curl.url_cleanup, "curl_url_cleanup");
  bind(curl.url_set, "curl_url_set");
  bind(curl.url_get, "curl_url_get");
  bind(curl.free, "curl_free");
  return curl;
}

}  // namespace

const CurlLibrary& CurlLibrary::get() {
  static const CurlLibrary curl = load_curl();
  return curl;
}

}  // namespace blobcheck::net
