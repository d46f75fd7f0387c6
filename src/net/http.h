#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace blobcheck::net {

class HttpError : public std::runtime_error {
 public:
  enum class Cause : std::uint8_t {
    no_answer,  // No connection, or one that gave no HTTP response.
    dropped,    // In the middle of a response.
    stalled,
    certificate,
    stopped,  // By `should_stop`.
    other,
  };
  HttpError(Cause cause, const std::string& message) : std::runtime_error(message), cause_(cause) {}

  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

struct HttpHead {
  int status = 0;
  // Names are in lower case, and repeats are joined with commas.
  std::map<std::string, std::string> headers;
  std::string redirect_url;  // Absolute. Known only once the response has ended.
  std::chrono::seconds retry_after{0};

  [[nodiscard]] std::string header(const std::string& name) const;
};

// Gets each piece of a body. It may throw, or answer false to hang up without an error.
using BodySink = std::function<bool(const HttpHead&, std::span<const std::byte>)>;

// Single GET requests, on connections that it keeps open. It verifies certificates, uses the proxy
// variables, and never follows a redirect.
class HttpClient {
 public:
  HttpClient(std::chrono::nanoseconds stall_timeout, std::function<bool()> should_stop);

  HttpHead get(const std::string& url, const std::vector<std::string>& headers,
               const BodySink& sink);

 private:
  std::chrono::nanoseconds stall_timeout_;
  std::function<bool()> should_stop_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

// "https://example.org:443", in lower case. Empty unless the URL is HTTP or HTTPS.
std::string site_of(const std::string& url);

}  // namespace blobcheck::net
