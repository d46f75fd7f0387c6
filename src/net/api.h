#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>

#include "base/meter.h"
#include "base/rate_limiter.h"
#include "base/stop_condition.h"
#include "domain/inventory.h"
#include "formats/json.h"
#include "net/download.h"
#include "net/remote.h"

namespace blobcheck::net {

struct Reply {
  int status = 0;          // 200, or one that says "not here": 401, 403, 404 or 410.
  std::string error_code;  // As in HttpHead.
  formats::JsonValue json;

  [[nodiscard]] bool is_found() const { return status == 200; }
};

// Asks hubs for small JSON replies, on one thread at a time. Nothing in a reply leads it to another
// host. Throws SourceFailed, whose message begins with the host, or Stopped.
class Api {
 public:
  Api(const NetworkPolicy& policy, StopCondition stop, Meter& meter);

  // `question.address` is the whole URL.
  Reply get(const Origin& question);
  // Gives each element of a paged array to `take`, until that answers false. Returns the last page.
  Reply for_each(const Origin& question,
                 const std::function<bool(const formats::JsonValue&)>& take);

  // On the same connections. The address and the limiter must outlive it.
  Download download(const Address& address, RateLimiter& limiter);

  [[nodiscard]] std::uint64_t bytes_fetched() const { return bytes_fetched_; }  // By downloads.
  [[nodiscard]] const std::set<std::string>& hosts_asked() const { return remote_.hosts_asked(); }

 private:
  struct Page {
    Reply reply;
    std::string next;
    std::size_t bytes = 0;
  };

  Page get_page(const Address& address);
  HttpHead receive(const Address& address, std::string& body);

  Remote remote_;
  StopCondition stop_;
  Meter& meter_;
  std::uint64_t bytes_fetched_ = 0;
};

// For a reply that cannot be used. `fault` goes on from "the reply".
SourceFailed bad_reply(const Origin& question, const std::string& fault);

}  // namespace blobcheck::net
