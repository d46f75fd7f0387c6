#pragma once

#include <optional>
#include <string>

#include "net/policy.h"
#include "net/url.h"

// The proxy and the certificates that the environment asks for.
namespace blobcheck::net {

// What libcurl would not find in our environment by itself.
struct ProxySettings {
  std::optional<std::string> proxy;
  std::optional<std::string> exempt_hosts;
};

// The service's proxy is used only where our own environment names none.
ProxySettings proxy_settings_for(const Site& site, const NetworkPolicy& policy);

// Whom TLS trusts. What is left out here is up to libcurl.
struct TrustedCertificates {
  std::optional<std::string> bundle;
  std::optional<std::string> directory;
  bool uses_windows_store = false;
  bool lacks_bundle = false;  // Neither a variable nor this system gave one.
};

// Those that the environment names, and else the system's.
TrustedCertificates trusted_certificates();

}  // namespace blobcheck::net
