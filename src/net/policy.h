#pragma once

#include <chrono>

namespace blobcheck::net {

struct NetworkPolicy {
  bool allows_plain_http = false;
  std::chrono::nanoseconds stall_timeout = std::chrono::seconds(15);
};

}  // namespace blobcheck::net
