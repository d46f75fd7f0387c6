#pragma once

#include <chrono>

namespace blobcheck::net {

struct NetworkPolicy {
  bool allows_plain_http = false;
  // For a connection to be made, and for a body that has begun.
  std::chrono::nanoseconds stall_timeout = std::chrono::seconds(15);
  // From a request to its body, or `stall_timeout` if that is longer. A hub may take a minute to
  // make a blob on demand.
  std::chrono::nanoseconds first_byte_timeout = std::chrono::seconds(90);
};

}  // namespace blobcheck::net
