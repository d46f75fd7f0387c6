#include "net/environment.h"

#include "base/text.h"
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

bool is_set_in_either_case(const std::string& name) {
  return platform::environment(name.c_str()) || platform::environment(lower_case(name).c_str());
}

std::optional<std::string> variable_of_service(const NetworkPolicy& policy,
                                               const std::string& name) {
  const auto found = policy.proxy_variables.find(name);
  if (found == policy.proxy_variables.end() || found->second.empty()) {
    return std::nullopt;
  }
  return found->second;
}

// The service is a Go program, whose NO_PROXY may have "*.domain" and "host:port". libcurl's may
// not.
std::string exemptions_for_curl(std::string_view list, const Site& site) {
  const std::string port = site.text.substr(site.text.rfind(':'));
  std::vector<std::string> hosts;
  for (std::string_view host : split(list, ',')) {
    host = trimmed(host);
    host.remove_prefix(host.starts_with("*.") ? 1 : 0);
    host.remove_suffix(host.ends_with(port) ? port.size() : 0);
    hosts.emplace_back(host);
  }
  return join(hosts, ",");
}

}  // namespace

ProxySettings proxy_settings_for(const Site& site, const NetworkPolicy& policy) {
  using platform::environment;
  const std::string name = site.is_plain_http ? "HTTP_PROXY" : "HTTPS_PROXY";
  // Go and Python read this variable in upper case too, and libcurl does not.
  if (site.is_plain_http && environment("HTTP_PROXY") && !environment("http_proxy")) {
    return {environment("HTTP_PROXY")};
  }
  if (is_set_in_either_case(name) || is_set_in_either_case("ALL_PROXY")) {
    return {};
  }
  ProxySettings settings{variable_of_service(policy, name)};
  if (const auto list = variable_of_service(policy, "NO_PROXY");
      list && !is_set_in_either_case("NO_PROXY")) {
    settings.exempt_hosts = exemptions_for_curl(*list, site);
  }
  return settings;
}

TrustedCertificates trusted_certificates() {
  TrustedCertificates trusted = named_by_environment();
  // The system's own libcurl was told where they are when it was built.
  if (CurlLibrary::kIsLinkedIn) {
    add_those_of_system(trusted);
  }
  return trusted;
}

}  // namespace blobcheck::net
