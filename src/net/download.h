#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "base/meter.h"
#include "base/ranges.h"
#include "base/rate_limiter.h"
#include "base/stop_condition.h"
#include "net/remote.h"
#include "net/retries.h"

namespace blobcheck::net {

// Parts of one blob from one address. It goes on after a dropped connection, tries a bounded number
// of times, and takes no byte past the blob's size. Throws SourceFailed or Stopped.
class Download {
 public:
  using Sink = std::function<void(std::span<const std::byte> bytes, std::uint64_t offset)>;

  // Every byte of a blob that arrives is added to `bytes_fetched`.
  Download(Remote& remote, const Address& address, StopCondition stop, RateLimiter& limiter,
           Meter& meter, std::uint64_t& bytes_fetched)
      : remote_(remote),
        address_(address),
        stop_(std::move(stop)),
        limiter_(limiter),
        meter_(meter),
        bytes_fetched_(bytes_fetched),
        retries_(remote, address, stop_, meter) {}

  // For a blob whose size nothing declares.
  std::uint64_t ask_size();
  // Empty if the origin gives none.
  std::string ask_etag();
  // `ranges` are sorted and apart. `sink` gets exactly those bytes, in order.
  void fetch(const Ranges& ranges, std::uint64_t size, const Sink& sink);

 private:
  // Throws if a complete response, which lacked the bytes, shows that the file there has another
  // size.
  void require_size(const HttpHead& head, std::uint64_t size);

  Remote& remote_;
  const Address& address_;
  StopCondition stop_;
  RateLimiter& limiter_;
  Meter& meter_;
  std::uint64_t& bytes_fetched_;
  Retries retries_;
};

}  // namespace blobcheck::net
