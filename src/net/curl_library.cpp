#include "net/curl_library.h"

#include <dlfcn.h>

#include "net/http.h"

namespace blobcheck::net {
namespace {

CurlLibrary load_curl() {
  void* const library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  const auto bind = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(library != nullptr ? dlsym(library, name) : nullptr);
    if (function == nullptr) {
      throw HttpError(HttpError::Cause::other, "cannot load libcurl.so.4: install libcurl4");
    }
  };
  CurlLibrary curl{};
  bind(curl.easy_init, "curl_easy_init");
  bind(curl.easy_cleanup, "curl_easy_cleanup");
  bind(curl.easy_reset, "curl_easy_reset");
  bind(curl.set, "curl_easy_setopt");
  bind(curl.info, "curl_easy_getinfo");
  bind(curl.easy_perform, "curl_easy_perform");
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
