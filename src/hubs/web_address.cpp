#include "hubs/web_address.h"

#include <algorithm>

#include "base/escape.h"
#include "base/text.h"
#include "platform/process.h"

namespace blobcheck::hubs {

std::optional<WebAddress> WebAddress::parse(std::string_view url) {
  url = trimmed(url);
  url = url.substr(0, url.find('#'));
  WebAddress address;
  if (const std::size_t mark = url.find('?'); mark != std::string_view::npos) {
    address.query = url.substr(mark + 1);
    url = url.substr(0, mark);
  }
  char end_of_host = ':';
  if (const std::size_t end = url.find("://"); end != std::string_view::npos) {
    const std::string scheme = lower_case(url.substr(0, end));
    if (scheme != "https" && scheme != "http" && scheme != "ssh") {
      return std::nullopt;
    }
    url.remove_prefix(end + 3);
    end_of_host = '/';
  }
  const std::string_view authority = url.substr(0, url.find(end_of_host));
  if (authority.find_first_of("/\\") != std::string_view::npos) {
    return std::nullopt;
  }
  address.host = lower_case(authority.substr(authority.rfind('@') + 1));
  if (address.host.ends_with(":443") || address.host.ends_with(":22")) {
    address.host.resize(address.host.rfind(':'));
  }
  for (const std::string_view word :
       split(url.substr(std::min(url.size(), authority.size() + 1)), '/')) {
    if (!word.empty()) {
      address.words.push_back(percent_decoded(word));
    }
  }
  return address;
}

bool WebAddress::enter(std::string_view site) {
  const auto top = parse(site);
  if (!top || top->host != host) {
    return false;
  }
  const auto [in_top, rest] =
      std::mismatch(top->words.begin(), top->words.end(), words.begin(), words.end());
  if (in_top != top->words.end()) {
    return false;
  }
  words.erase(words.begin(), rest);
  return true;
}

std::string WebAddress::parameter(std::string_view name) const {
  for (const std::string_view pair : split(query, '&')) {
    if (const auto sides = split(pair, '='); sides.size() == 2 && sides[0] == name) {
      return std::string(sides[1]);
    }
  }
  return "";
}

std::string endpoint_from(const char* variable, const std::string& public_host) {
  std::string endpoint = platform::environment(variable).value_or(public_host);
  if (endpoint.find("://") == std::string::npos) {
    endpoint.insert(0, "https://");
  }
  if (!endpoint.ends_with('/')) {
    endpoint += '/';
  }
  return endpoint;
}

std::string as_one_word(std::string_view text) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(text, '/')) {
    parts.push_back(percent_encoded(part));
  }
  return join(parts, "%2F");
}

}  // namespace blobcheck::hubs
