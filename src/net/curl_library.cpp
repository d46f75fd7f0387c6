#include "net/curl_library.h"

#include "base/system.h"
#include "net/http.h"
#include "platform/shared_library.h"

namespace blobcheck::net {
namespace {

#ifdef BLOBCHECK_LINKS_CURL

CurlLibrary load_curl() {
  if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
    throw HttpError(HttpError::Cause::other, "cannot start libcurl");
  }
  return {.easy_init = curl_easy_init,
          .easy_cleanup = curl_easy_cleanup,
          .easy_reset = curl_easy_reset,
          .set = curl_easy_setopt,
          .info = curl_easy_getinfo,
          .easy_perform = curl_easy_perform,
          .easy_header = curl_easy_header,
          .easy_strerror = curl_easy_strerror,
          .slist_append = curl_slist_append,
          .slist_free_all = curl_slist_free_all,
          .url = curl_url,
          .url_cleanup = curl_url_cleanup,
          .url_set = curl_url_set,
          .url_get = curl_url_get,
          .free = curl_free};
}

#else

constexpr const char* kUnusableOnMacos =
    "the libcurl of this macOS is missing or too old: update macOS, or repair from a copy with "
    "--from";

CurlLibrary load_curl() {
  const auto library = platform::SharedLibrary::load("curl", 4);
  if (!library) {
    throw HttpError(HttpError::Cause::other,
                    kIsLinux ? "cannot load libcurl.so.4: install libcurl4" : kUnusableOnMacos);
  }
  const auto bind = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(library->function(name));
    if (function == nullptr) {
      throw HttpError(
          HttpError::Cause::other,
          kIsLinux ? "libcurl.so.4 is too old: install version 7.88 or later" : kUnusableOnMacos);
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

#endif

}  // namespace

const CurlLibrary& CurlLibrary::get() {
  static const CurlLibrary curl = load_curl();
  return curl;
}

}  // namespace blobcheck::net
