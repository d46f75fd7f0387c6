#pragma once

#include <curl/curl.h>

namespace blobcheck::net {

// libcurl, started when it is first needed. The system's is also loaded only then: linking it would
// load some thirty libraries into every check, and take longer than a quick one does.
// Throws HttpError if it is absent or too old.
struct CurlLibrary {
#ifdef BLOBCHECK_LINKS_CURL
  static constexpr bool kIsLinkedIn = true;
#else
  static constexpr bool kIsLinkedIn = false;
#endif

  static const CurlLibrary& get();

  decltype(&curl_easy_init) easy_init;
  decltype(&curl_easy_cleanup) easy_cleanup;
  decltype(&curl_easy_reset) easy_reset;
  CURLcode (*set)(CURL*, CURLoption, ...);
  CURLcode (*info)(CURL*, CURLINFO, ...);
  decltype(&curl_easy_perform) easy_perform;
  decltype(&curl_easy_header) easy_header;
  decltype(&curl_easy_strerror) easy_strerror;
  decltype(&curl_slist_append) slist_append;
  decltype(&curl_slist_free_all) slist_free_all;
  decltype(&curl_url) url;
  decltype(&curl_url_cleanup) url_cleanup;
  decltype(&curl_url_set) url_set;
  decltype(&curl_url_get) url_get;
  decltype(&curl_free) free;
};

}  // namespace blobcheck::net
