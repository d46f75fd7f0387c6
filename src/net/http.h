#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/stop_condition.h"
#include "domain/failure.h"
#include "net/http_fields.h"
#include "net/policy.h"

namespace blobcheck::net {

class HttpError : public Failure {
 public:
  enum class Cause : std::uint8_t {
    no_answer,  // No connection, or one that gave no HTTP response.
    not_tls,    // The server answered the handshake with something else, as plain HTTP does.
    dropped,    // In the middle of a response.
    stalled,
    certificate,
    other,
  };
  HttpError(Cause cause, std::string message) : Failure(std::move(message)), cause_(cause) {}

  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

// What a response says before its body. A field that makes no sense is as good as absent.
struct HttpHead {
  int status = 0;
  bool is_web_page = false;
  std::optional<std::uint64_t> content_length;
  std::optional<ContentRange> content_range;
  std::optional<std::uint64_t> unsatisfied_size;  // What a 416 gives as the file's size.
  std::optional<BearerChallenge> challenge;
  std::string redirect_url;             // Known only once the response has ended.
  std::chrono::seconds retry_after{0};  // For a 429, the longer of Retry-After and RateLimit.
  std::string etag;                     // Without its quotes.
  bool is_gated = false;   // The hub serves the repository only to accounts that it has admitted.
  std::string other_site;  // Set if a redirect led away from the origin, to this.
  std::string error_code;  // The hub's word for a refusal, such as "RepoNotFound".
  std::string next_page;   // As the Link field spells it.

  [[nodiscard]] bool is_success() const { return status == 200 || status == 206; }
};

// Gets each piece of a body. It may throw, or answer false to hang up without an error.
using BodySink = std::function<bool(const HttpHead&, std::span<const std::byte>)>;

// A look-up is small and needs no preparing, so the whole of its answer has a time limit.
enum class Purpose : std::uint8_t { download, look_up };

// Single GET requests, on connections that it keeps open. It verifies certificates, uses the proxy
// variables, and never follows a redirect.
class HttpClient {
 public:
  HttpClient(const NetworkPolicy& policy, StopCondition stop);

  // Throws HttpError or Stopped.
  HttpHead get(const std::string& url, const std::vector<std::string>& headers,
               const BodySink& sink, Purpose purpose = Purpose::download);

  // Those that got as far as a connection.
  [[nodiscard]] std::uint64_t requests_sent() const { return requests_sent_; }
  // Those that it tried to reach, each with its port unless that is the usual one.
  [[nodiscard]] const std::set<std::string>& hosts_asked() const { return hosts_asked_; }

 private:
  NetworkPolicy policy_;
  std::uint64_t requests_sent_ = 0;
  std::set<std::string> hosts_asked_;
  StopCondition stop_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

}  // namespace blobcheck::net
