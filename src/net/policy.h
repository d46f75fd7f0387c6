#pragma once

#include <chrono>
#include <map>
#include <string>

namespace blobcheck::net {

struct NetworkPolicy {
  bool allows_plain_http = false;
  // The name of a model that was created in this store is private. A user may choose to send it.
  bool may_name_local_models = true;
  // HTTPS_PROXY, HTTP_PROXY and NO_PROXY of the application's service. Our own environment wins.
  std::map<std::string, std::string> proxy_variables;
  // For a connection to be made, and for a body that has begun.
  std::chrono::nanoseconds stall_timeout = std::chrono::seconds(15);
  // From a request to its body, or `stall_timeout` if that is longer. A hub may take a minute to
  // make a blob on demand.
  std::chrono::nanoseconds first_byte_timeout = std::chrono::seconds(90);
};

}  // namespace blobcheck::net
