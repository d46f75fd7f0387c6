#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <utility>

#include "base/meter.h"
#include "base/stop_condition.h"
#include "net/remote.h"

namespace blobcheck::net {

// Which failures at one address are worth another try, and how long to wait before it.
class Retries {
 public:
  Retries(Remote& remote, const Address& address, StopCondition stop, Meter& meter)
      : remote_(remote), address_(address), stop_(std::move(stop)), meter_(meter) {}

  // Calls `attempt` until it answers true. Tries are counted from zero whenever `progress` grows.
  // Throws SourceFailed or Stopped.
  void run(const std::function<bool(HttpHead&)>& attempt, const std::uint64_t& progress);

 private:
  [[nodiscard]] bool can_wait(std::chrono::seconds asked, std::chrono::seconds waited) const;

  Remote& remote_;
  const Address& address_;
  StopCondition stop_;
  Meter& meter_;
};

}  // namespace blobcheck::net
