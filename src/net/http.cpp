#include "net/http.h"

#include <array>
#include <exception>

#include "net/curl_library.h"
#include "platform/process.h"
#include "base/text.h"
#include "base/units.h"

namespace blobcheck::net {
namespace {

using Cause = HttpError::Cause;
using SteadyClock = std::chrono::steady_clock;

constexpr std::size_t kMostHeaderBytes = 256 * kKiB;
// A connection that gives less than this within the time-out has stalled, even if it trickles.
constexpr std::uint64_t kSignOfLifeBytes = 4 * kKiB;

struct Exchange {
  const BodySink& sink;
  const std::function<bool()>& should_stop;
  std::chrono::nanoseconds stall_timeout;
  HttpHead head;
  std::size_t header_bytes = 0;
  std::uint64_t bytes_since_life = 0;
  SteadyClock::time_point last_life = SteadyClock::now();
  bool has_hung_up = false;
  std::exception_ptr failure;
};

std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, void* opaque) {
  auto& exchange = *static_cast<Exchange*>(opaque);
  const std::string_view line(data, size);
  if (line.starts_with("HTTP/")) {
    const auto words = split(trimmed(line), ' ');
    exchange.head = {static_cast<int>(parse_count(words.size() > 1 ? words[1] : "").value_or(0))};
  } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
    std::string& value = exchange.head.headers[lower_case(line.substr(0, colon))];
    value.append(value.empty() ? "" : ", ").append(trimmed(line.substr(colon + 1)));
  }
  exchange.header_bytes += size;
  return exchange.header_bytes <= kMostHeaderBytes ? size : 0;
}

std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* opaque) {
  auto& exchange = *static_cast<Exchange*>(opaque);
  try {
    exchange.has_hung_up = !exchange.sink(exchange.head, std::as_bytes(std::span(data, size)));
  } catch (...) {
    exchange.failure = std::current_exception();  // It must not unwind through libcurl.
  }
  if ((exchange.bytes_since_life += size) >= kSignOfLifeBytes) {
    exchange.bytes_since_life = 0;
    exchange.last_life = SteadyClock::now();
  }
  return exchange.has_hung_up || exchange.failure ? 0 : size;
}

int on_tick(void* opaque, curl_off_t /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/,
            curl_off_t /*unused*/) {
  auto& exchange = *static_cast<Exchange*>(opaque);
  if (exchange.should_stop()) {
    exchange.failure = std::make_exception_ptr(HttpError(Cause::stopped, "interrupted"));
  } else if (SteadyClock::now() - exchange.last_life > exchange.stall_timeout) {
    const std::chrono::duration<double> waited = exchange.stall_timeout;
    exchange.failure = std::make_exception_ptr(HttpError(
        Cause::stalled, "timed out: the connection stalled for " + format_seconds(waited.count())));
  }
  return exchange.failure ? 1 : 0;
}

Cause cause_of(CURLcode code, bool has_answered) {
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return Cause::certificate;
    case CURLE_URL_MALFORMAT:
      return Cause::other;
    default:
      return has_answered ? Cause::dropped : Cause::no_answer;
  }
}

// The curl tool, Go and Python read these variables, and libcurl does not.
void apply_environment(CURL* handle, const std::string& url) {
  const CurlLibrary& curl = CurlLibrary::get();
  for (const char* const name : {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (const auto file = environment(name)) {
      curl.set(handle, CURLOPT_CAINFO, file->c_str());
    }
  }
  if (const auto folder = environment("SSL_CERT_DIR")) {
    curl.set(handle, CURLOPT_CAPATH, folder->c_str());
  }
  if (const auto proxy = environment("HTTP_PROXY");
      proxy && !environment("http_proxy") && url.starts_with("http:")) {
    curl.set(handle, CURLOPT_PROXY, proxy->c_str());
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
  curl.set(handle, CURLOPT_HEADERFUNCTION, on_header);
  curl.set(handle, CURLOPT_HEADERDATA, &exchange);
  curl.set(handle, CURLOPT_WRITEFUNCTION, on_body);
  curl.set(handle, CURLOPT_WRITEDATA, &exchange);
  curl.set(handle, CURLOPT_XFERINFOFUNCTION, on_tick);
  curl.set(handle, CURLOPT_XFERINFODATA, &exchange);
  curl.set(handle, CURLOPT_NOPROGRESS, 0L);
  apply_environment(handle, url);
}

}  // namespace

std::string HttpHead::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpClient::HttpClient(std::chrono::nanoseconds stall_timeout, std::function<bool()> should_stop)
    : stall_timeout_(stall_timeout),
      should_stop_(std::move(should_stop)),
      handle_(nullptr, nullptr) {}

HttpHead HttpClient::get(const std::string& url, const std::vector<std::string>& headers,
                         const BodySink& sink) {
  const CurlLibrary& curl = CurlLibrary::get();
  if (site_of(url).empty()) {
    throw HttpError(Cause::other, "the address is not a valid HTTP or HTTPS URL");
  }
  if (!handle_ && !(handle_ = {curl.easy_init(), curl.easy_cleanup})) {
    throw HttpError(Cause::other, "cannot start libcurl");
  }
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> header_list(nullptr, curl.slist_free_all);
  for (const std::string& header : headers) {
    header_list.reset(curl.slist_append(header_list.release(), header.c_str()));
  }
  Exchange exchange{sink, should_stop_, stall_timeout_};
  std::array<char, CURL_ERROR_SIZE> detail{};
  prepare(handle_.get(), url, exchange);
  curl.set(handle_.get(), CURLOPT_HTTPHEADER, header_list.get());
  curl.set(handle_.get(), CURLOPT_ERRORBUFFER, detail.data());
  const CURLcode code = curl.easy_perform(handle_.get());

  const char* redirect = nullptr;
  curl_off_t retry_after = 0;
  curl.info(handle_.get(), CURLINFO_REDIRECT_URL, &redirect);
  curl.info(handle_.get(), CURLINFO_RETRY_AFTER, &retry_after);
  exchange.head.redirect_url = redirect != nullptr ? redirect : exchange.head.header("location");
  exchange.head.retry_after = std::chrono::seconds(retry_after);
  curl.easy_reset(handle_.get());  // It points at this frame.
  if (exchange.failure) {
    std::rethrow_exception(exchange.failure);
  }
  if (code != CURLE_OK && !exchange.has_hung_up) {
    throw HttpError(cause_of(code, exchange.head.status != 0),
                    detail[0] != '\0' ? detail.data() : curl.easy_strerror(code));
  }
  return std::move(exchange.head);
}

std::string site_of(const std::string& url) {
  const CurlLibrary& curl = CurlLibrary::get();
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl.url(), curl.url_cleanup);
  if (!parsed || curl.url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) {
    return {};
  }
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl.url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    std::string copy = lower_case(text != nullptr ? text : "");
    curl.free(text);
    return copy;
  };
  const std::string scheme = part(CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") {
    return {};
  }
  return scheme + "://" + part(CURLUPART_HOST) + ':' + part(CURLUPART_PORT);
}

}  // namespace blobcheck::net
