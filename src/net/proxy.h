#pragma once

#include <optional>
#include <string>

#include "net/policy.h"
#include "net/url.h"

namespace blobcheck::net {

// What libcurl would not find in our environment by itself.
struct ProxySettings {
  std::optional<std::string> proxy;
  std::optional<std::string> exempt_hosts;
};

// The service's proxy is used only where our own environment names none.
ProxySettings proxy_settings_for(const Site& site, const NetworkPolicy& policy);

}  // namespace blobcheck::net
