#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "net/http.h"
#include "domain/inventory.h"
#include "base/rate_limiter.h"

namespace blobcheck::net {

// Says why one source did not give the bytes. Another may.
class SourceFailed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("the run was stopped; the next repair goes on from here") {}
};

// One place on the network that should have one blob.
struct Address {
  std::string url;  // With no scheme if either may be right.
  std::string shown;
  std::string repository;  // For the scope of a token.
  std::string bearer_token;
  bool is_manifest = false;

  bool operator==(const Address&) const = default;
};

// In the order in which to try them.
std::vector<Address> addresses_of(const Inventory& store, const Blob& blob);

struct NetworkPolicy {
  bool allows_plain_http = false;
  std::chrono::nanoseconds stall_timeout = std::chrono::seconds(15);
};

// Gets from an address to its body: through the choice of scheme, tokens and redirects.
class Remote {
 public:
  Remote(const NetworkPolicy& policy, engine::Pace& pace);

  // One try. `sink` gets the body only of a final 200 or 206. Throws HttpError or SourceFailed.
  HttpHead get(const Address& address, ByteRange range, const BodySink& sink);

  // So that a host that is down costs its time-outs once, and not once for each blob.
  void give_up_on(const Address& address, const std::string& why);

 private:
  using Headers = std::vector<std::string>;

  [[nodiscard]] std::vector<std::string> schemes_for(const std::string& host) const;
  HttpHead get_as_allowed(const std::string& url, const Address& address,
                              const Headers& headers, const BodySink& sink);
  HttpHead follow(std::string& url, const std::string& token, const Headers& headers,
                      const BodySink& sink);
  // A busy token server's answer takes the place of `refusal`, so that it is retried like any.
  std::optional<std::string> ask_for_token(HttpHead& refusal, const Address& address);

  NetworkPolicy policy_;
  HttpClient client_;
  std::map<std::string, std::string> scheme_of_host_;
  std::map<std::string, std::string> token_for_;
  std::map<std::string, std::string> dead_hosts_;
};

}  // namespace blobcheck::net
