#include "net/http.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <exception>

#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "net/curl_library.h"
#include "net/environment.h"
#include "net/url.h"

namespace blobcheck::net {
namespace {

using Cause = HttpError::Cause;
using SteadyClock = std::chrono::steady_clock;

constexpr std::size_t kMostHeaderBytes = 256 * kKiB;
// libcurl goes through all headers for each one that is asked for.
constexpr std::size_t kMostRepeatsOfField = 32;
// A connection that gives less than this within the time-out has stalled, even if it trickles.
constexpr std::uint64_t kProgressBytes = 4 * kKiB;

struct Exchange {
  CURL* handle;
  const BodySink& sink;
  const StopCondition& stop;
  const NetworkPolicy& policy;
  Purpose purpose;
  SteadyClock::time_point start = SteadyClock::now();
  bool is_sent = false;
  std::optional<HttpHead> head;  // Once the body has begun.
  std::size_t header_bytes = 0;
  std::uint64_t bytes_since_progress = 0;
  SteadyClock::time_point last_progress = SteadyClock::now();
  bool has_hung_up = false;
  std::exception_ptr failure;
};

// Repeats are joined with commas.
std::string field_of(CURL* handle, const char* name) {
  std::vector<std::string> values;
  curl_header* field = nullptr;
  while (values.size() < kMostRepeatsOfField &&
         CurlLibrary::get().easy_header(handle, name, values.size(), CURLH_HEADER, -1, &field) ==
             CURLHE_OK) {
    values.emplace_back(field->value);
  }
  return join(values, ", ");
}

// A hub that redirects to its storage gives the file's own ETag in a field of its own.
std::string etag_of(CURL* handle) {
  std::string etag = field_of(handle, "X-Linked-Etag");
  etag = etag.empty() ? field_of(handle, "ETag") : etag;
  etag.erase(0, etag.starts_with("W/") ? 2 : 0);
  std::erase(etag, '"');
  return etag;
}

HttpHead head_of(CURL* handle) {
  const CurlLibrary& curl = CurlLibrary::get();
  long status = 0;
  const char* redirect = nullptr;
  curl_off_t retry_after = 0;
  curl.info(handle, CURLINFO_RESPONSE_CODE, &status);
  curl.info(handle, CURLINFO_REDIRECT_URL, &redirect);
  curl.info(handle, CURLINFO_RETRY_AFTER, &retry_after);
  // The hub sends RateLimit with every answer, and only a 429 says that the quota is spent.
  const auto until_renewal = parse_rate_limit(status == 429 ? field_of(handle, "RateLimit") : "");
  return {.status = static_cast<int>(status),
          .is_web_page = field_of(handle, "Content-Type").starts_with("text/html"),
          .content_length = parse_count(field_of(handle, "Content-Length")),
          .content_range = parse_content_range(field_of(handle, "Content-Range")),
          .unsatisfied_size = parse_unsatisfied_range(field_of(handle, "Content-Range")),
          .challenge = parse_bearer_challenge(field_of(handle, "WWW-Authenticate")),
          .redirect_url = redirect != nullptr ? redirect : field_of(handle, "Location"),
          .retry_after = std::max(std::chrono::seconds(retry_after), until_renewal),
          .etag = etag_of(handle),
          .is_gated = field_of(handle, "X-Error-Code") == "GatedRepo",
          .error_code = field_of(handle, "X-Error-Code"),
          .next_page = parse_next_link(field_of(handle, "Link"))};
}

std::string host_shown_for(const Site& site) {
  const std::string_view usual_port = site.is_plain_http ? ":80" : ":443";
  std::string host = site.text.substr(site.text.find("//") + 2);
  if (host.ends_with(usual_port)) {
    host.resize(host.size() - usual_port.size());
  }
  return host;
}

int on_connected(void* opaque, char* /*far_address*/, char* /*near_address*/, int /*far_port*/,
                 int /*near_port*/) {
  auto& exchange = *static_cast<Exchange*>(opaque);
  exchange.is_sent = true;
  exchange.last_progress = SteadyClock::now();
  return CURL_PREREQFUNC_OK;
}

// libcurl keeps every header, and not all its versions limit them.
std::size_t on_header(char* /*data*/, std::size_t /*one*/, std::size_t size, void* opaque) {
  auto& exchange = *static_cast<Exchange*>(opaque);
  exchange.header_bytes += size;
  return exchange.header_bytes <= kMostHeaderBytes ? size : 0;
}

std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* opaque) {
  auto& exchange = *static_cast<Exchange*>(opaque);
  try {
    if (!exchange.head) {
      exchange.head = head_of(exchange.handle);
      exchange.last_progress = SteadyClock::now();
    }
    exchange.has_hung_up = !exchange.sink(*exchange.head, std::as_bytes(std::span(data, size)));
  } catch (...) {
    exchange.failure = std::current_exception();  // It must not unwind through libcurl.
  }
  if ((exchange.bytes_since_progress += size) >= kProgressBytes) {
    exchange.bytes_since_progress = 0;
    exchange.last_progress = SteadyClock::now();
  }
  return exchange.has_hung_up || exchange.failure ? 0 : size;
}

int on_tick(void* opaque, curl_off_t /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/,
            curl_off_t /*unused*/) {
  auto& exchange = *static_cast<Exchange*>(opaque);
  const NetworkPolicy& policy = exchange.policy;
  const bool is_look_up = exchange.purpose == Purpose::look_up;
  const bool awaits_body = exchange.is_sent && !exchange.head && !is_look_up;
  const auto timeout = awaits_body ? std::max(policy.first_byte_timeout, policy.stall_timeout)
                                   : policy.stall_timeout;
  if (exchange.stop.is_met()) {
    exchange.failure = std::make_exception_ptr(Stopped());
  } else if (SteadyClock::now() - exchange.last_progress > timeout) {
    const std::string waited = format_seconds(std::chrono::duration<double>(timeout).count());
    std::string cause = "timed out: the connection stalled for " + waited;
    if (awaits_body) {
      cause = fmt::format(
          "timed out: the server sent no first byte in {}; use --first-byte-timeout to wait longer",
          waited);
    }
    exchange.failure = std::make_exception_ptr(HttpError(Cause::stalled, cause));
  } else if (is_look_up && SteadyClock::now() - exchange.start > 2 * timeout) {
    exchange.failure = std::make_exception_ptr(HttpError(
        Cause::stalled, "timed out: the reply had not ended after " +
                            format_seconds(std::chrono::duration<double>(2 * timeout).count())));
  }
  return exchange.failure ? 1 : 0;
}

// libcurl has one code for every failed handshake, so only the TLS library's words tell a server
// without TLS from one that hung up. The phrases are those of OpenSSL, of GnuTLS and of LibreSSL.
bool indicates_no_tls(std::string_view detail) {
  const auto has = [&](std::string_view phrase) {
    return detail.find(phrase) != std::string_view::npos;
  };
  return has("wrong version number") || has("packet length too long") ||
         has("record layer failure") || has("unexpected TLS packet") ||
         (kThisSystem == System::macos && has("alert protocol version"));
}

Cause cause_of(CURLcode code, std::string_view detail, bool has_answered) {
  switch (code) {
    case CURLE_SSL_CONNECT_ERROR:
      return indicates_no_tls(detail) ? Cause::not_tls : Cause::no_answer;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return Cause::certificate;
    case CURLE_URL_MALFORMAT:
      return Cause::other;
    default:
      return has_answered ? Cause::dropped : Cause::no_answer;
  }
}

void trust(CURL* handle, const TrustedCertificates& certificates) {
  const CurlLibrary& curl = CurlLibrary::get();
  if (certificates.bundle) {
    curl.set(handle, CURLOPT_CAINFO, certificates.bundle->c_str());
    curl.set(handle, CURLOPT_PROXY_CAINFO, certificates.bundle->c_str());
  }
  if (certificates.directory) {
    curl.set(handle, CURLOPT_CAPATH, certificates.directory->c_str());
    curl.set(handle, CURLOPT_PROXY_CAPATH, certificates.directory->c_str());
  }
  if (certificates.uses_windows_store) {
    curl.set(handle, CURLOPT_SSL_OPTIONS, long{CURLSSLOPT_NATIVE_CA});
    curl.set(handle, CURLOPT_PROXY_SSL_OPTIONS, long{CURLSSLOPT_NATIVE_CA});
  }
}

void use_proxy(CURL* handle, const ProxySettings& settings) {
  const CurlLibrary& curl = CurlLibrary::get();
  if (settings.proxy) {
    curl.set(handle, CURLOPT_PROXY, settings.proxy->c_str());
  }
  if (settings.exempt_hosts) {
    curl.set(handle, CURLOPT_NOPROXY, settings.exempt_hosts->c_str());
  }
}

void prepare(CURL* handle, const std::string& url, Exchange& exchange) {
  const CurlLibrary& curl = CurlLibrary::get();
  curl.easy_reset(handle);
  curl.set(handle, CURLOPT_URL, url.c_str());
  curl.set(handle, CURLOPT_USERAGENT, "blobcheck/" BLOBCHECK_VERSION);
  curl.set(handle, CURLOPT_NOSIGNAL, 1L);
  curl.set(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  curl.set(handle, CURLOPT_BUFFERSIZE, static_cast<long>(256 * kKiB));
  curl.set(handle, CURLOPT_PREREQFUNCTION, on_connected);
  curl.set(handle, CURLOPT_PREREQDATA, &exchange);
  curl.set(handle, CURLOPT_HEADERFUNCTION, on_header);
  curl.set(handle, CURLOPT_HEADERDATA, &exchange);
  curl.set(handle, CURLOPT_WRITEFUNCTION, on_body);
  curl.set(handle, CURLOPT_WRITEDATA, &exchange);
  curl.set(handle, CURLOPT_XFERINFOFUNCTION, on_tick);
  curl.set(handle, CURLOPT_XFERINFODATA, &exchange);
  curl.set(handle, CURLOPT_NOPROGRESS, 0L);
}

}  // namespace

HttpClient::HttpClient(const NetworkPolicy& policy, StopCondition stop)
    : policy_(policy), stop_(std::move(stop)), handle_(nullptr, nullptr) {}

HttpHead HttpClient::get(const std::string& url, const std::vector<std::string>& headers,
                         const BodySink& sink, Purpose purpose) {
  const CurlLibrary& curl = CurlLibrary::get();
  const Site site = site_of(url);
  if (!handle_ && !(handle_ = {curl.easy_init(), curl.easy_cleanup})) {
    throw HttpError(Cause::other, "cannot start libcurl");
  }
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> header_list(nullptr, curl.slist_free_all);
  for (const std::string& header : headers) {
    header_list.reset(curl.slist_append(header_list.release(), header.c_str()));
  }
  Exchange exchange{handle_.get(), sink, stop_, policy_, purpose};
  std::array<char, CURL_ERROR_SIZE> detail{};
  prepare(handle_.get(), url, exchange);
  const TrustedCertificates certificates = trusted_certificates();
  trust(handle_.get(), certificates);
  use_proxy(handle_.get(), proxy_settings_for(site, policy_));
  curl.set(handle_.get(), CURLOPT_HTTPHEADER, header_list.get());
  curl.set(handle_.get(), CURLOPT_ERRORBUFFER, detail.data());
  hosts_asked_.insert(host_shown_for(site));
  const CURLcode code = curl.easy_perform(handle_.get());
  requests_sent_ += exchange.is_sent ? 1 : 0;
  HttpHead head = head_of(handle_.get());
  curl.easy_reset(handle_.get());  // It points at this frame.
  if (exchange.failure) {
    std::rethrow_exception(exchange.failure);
  }
  if (code == CURLE_PEER_FAILED_VERIFICATION && certificates.lacks_bundle) {
    throw HttpError(Cause::certificate,
                    "this system has no trusted certificates: install ca-certificates");
  }
  if (code != CURLE_OK && !exchange.has_hung_up) {
    throw HttpError(cause_of(code, detail.data(), head.status != 0),
                    detail[0] != '\0' ? detail.data() : curl.easy_strerror(code));
  }
  return head;
}

}  // namespace blobcheck::net
