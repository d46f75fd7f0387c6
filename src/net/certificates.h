#pragma once

#include <optional>
#include <string>

namespace blobcheck::net {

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
