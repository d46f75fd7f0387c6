#include "net/proxy.h"

#include "base/text.h"
#include "platform/process.h"

namespace blobcheck::net {
namespace {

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

}  // namespace blobcheck::net
