#include "net/certificates.h"

#include "net/curl_library.h"
#include "platform/file_info.h"
#include "platform/process.h"

namespace blobcheck::net {
namespace {

// The curl tool, Go and Python read these variables, and libcurl does not.
TrustedCertificates named_by_environment() {
  TrustedCertificates named{.directory = platform::environment("SSL_CERT_DIR")};
  for (const char* const name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
    if (!named.bundle) {
      named.bundle = platform::environment(name);
    }
  }
  return named;
}

#ifdef _WIN32

// libcurl reads no bundle once it has read the store.
void add_those_of_system(TrustedCertificates& trusted) {
  trusted.uses_windows_store = !trusted.bundle && !trusted.directory;
}

#else

std::optional<std::string> bundle_of_distribution() {
  for (const char* const bundle : {
           "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Alpine, Arch, NixOS
           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora, RHEL
           "/etc/pki/tls/certs/ca-bundle.crt",                   // older RHEL
           "/etc/ssl/ca-bundle.pem",                             // SUSE
           "/etc/ssl/cert.pem",                                  // a minimal Alpine
       }) {
    if (platform::is_regular_file(bundle)) {
      return bundle;
    }
  }
  return std::nullopt;
}

void add_those_of_system(TrustedCertificates& trusted) {
  if (!trusted.bundle) {
    trusted.bundle = bundle_of_distribution();
  }
  trusted.lacks_bundle = !trusted.bundle && !trusted.directory;
  if (!trusted.directory) {
    trusted.directory = "/etc/ssl/certs";
  }
}

#endif

}  // namespace

TrustedCertificates trusted_certificates() {
  TrustedCertificates trusted = named_by_environment();
  // The system's own libcurl was told where they are when it was built.
  if (CurlLibrary::kIsLinkedIn) {
    add_those_of_system(trusted);
  }
  return trusted;
}

}  // namespace blobcheck::net
