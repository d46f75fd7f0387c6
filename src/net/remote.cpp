#include "net/remote.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"
#include "net/http_fields.h"

namespace blobcheck::net {
namespace {

constexpr int kMostRedirects = 10;
// Of a token, or of an error page that is read only to keep the connection.
constexpr std::size_t kMostSmallBodyBytes = 256 * kKiB;
constexpr const char* kAcceptManifests =
    "Accept: application/vnd.ollama.manifest.list.v2+json, "
    "application/vnd.docker.distribution.manifest.v2+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json";

bool has_scheme(const std::string& url) {
  return url.find("://") != std::string::npos;
}

std::string host_in(const std::string& url) {
  const std::size_t start = has_scheme(url) ? url.find("://") + 3 : 0;
  return url.substr(start, url.find('/', start) - start);
}

bool is_redirect(const HttpHead& head) {
  const int status = head.status;
  // Ollama's client also follows the Location of a 200, so a registry may rely on that.
  return status == 301 || status == 302 || status == 303 || status == 307 || status == 308 ||
         (status == 200 && head.header("content-length") == "0");
}

std::vector<Address> addresses_at(const Origin& origin, const Blob& blob) {
  if (origin.protocol == Origin::Protocol::file_url) {
    const std::string host = host_in(origin.address);
    return {{origin.address, host.substr(host.rfind('@') + 1), {}, origin.bearer_token}};
  }
  const std::string host = host_in(origin.address);
  const std::string repository = origin.address.substr(host.size() + 1);
  const auto at = [&](const char* route, bool is_manifest) {
    return Address{fmt::format("{}/v2/{}/{}/{}", host, repository, route, blob.digest.text()),
                   origin.address,
                   repository,
                   {},
                   is_manifest};
  };
  if (blob.is_manifest) {
    return {at("manifests", true), at("blobs", false)};
  }
  return {at("blobs", false)};
}

}  // namespace

std::vector<Address> addresses_of(const Inventory& store, const Blob& blob) {
  constexpr std::size_t kMostAddresses = 16;
  std::vector<Address> addresses;
  for (const Use& use : blob.uses) {
    const auto& origin = store.referrers[use.referrer].origin;
    for (Address& address : origin ? addresses_at(*origin, blob) : std::vector<Address>()) {
      if (addresses.size() < kMostAddresses &&
          std::find(addresses.begin(), addresses.end(), address) == addresses.end()) {
        addresses.push_back(std::move(address));
      }
    }
  }
  return addresses;
}

Remote::Remote(const NetworkPolicy& policy, engine::Pace& pace)
    : policy_(policy), client_(policy.stall_timeout, [&pace] { return pace.is_over(); }) {}

void Remote::give_up_on(const Address& address, const std::string& why) {
  dead_hosts_.emplace(host_in(address.url), why);
}

std::vector<std::string> Remote::schemes_for(const std::string& host) const {
  if (const auto known = scheme_of_host_.find(host); known != scheme_of_host_.end()) {
    return {known->second};
  }
  if (!policy_.allows_plain_http) {
    return {"https://"};
  }
  // A registry without TLS nearly always has a port in its name, and a public one has none.
  if (host.find(':') != std::string::npos) {
    return {"http://", "https://"};
  }
  return {"https://", "http://"};
}

HttpHead Remote::get(const Address& address, ByteRange range, const BodySink& sink) {
  const std::string host = host_in(address.url);
  if (const auto dead = dead_hosts_.find(host); dead != dead_hosts_.end()) {
    throw SourceFailed(dead->second);
  }
  Headers headers{fmt::format("Range: bytes={}-{}", range.offset, range.end() - 1)};
  if (address.is_manifest) {
    headers.emplace_back(kAcceptManifests);
  }
  if (has_scheme(address.url)) {
    return get_as_allowed(address.url, address, headers, sink);
  }
  std::optional<HttpError> first_failure;
  for (const std::string& scheme : schemes_for(host)) {
    try {
      HttpHead head = get_as_allowed(scheme + address.url, address, headers, sink);
      // This is how a server that expects TLS answers plain HTTP.
      if (head.status != 400 || scheme != "http://" || scheme_of_host_.contains(host)) {
        scheme_of_host_[host] = scheme;
        return head;
      }
      first_failure.emplace(HttpError::Cause::other, "it answered HTTP 400");
    } catch (const HttpError& error) {
      if (error.cause() != HttpError::Cause::no_answer) {
        throw;
      }
      first_failure = first_failure.value_or(error);
    }
  }
  const bool may_be_plain = !policy_.allows_plain_http && host.find(':') != std::string::npos;
  throw HttpError(
      first_failure->cause(),
      fmt::format("{}{}", first_failure->what(),
                  may_be_plain ? " (if it speaks plain HTTP, say --insecure)" : ""));
}

HttpHead Remote::get_as_allowed(const std::string& url, const Address& address,
                                    const Headers& headers, const BodySink& sink) {
  std::string& token = token_for_[site_of(url) + '/' + address.repository];
  std::string reached = url;
  HttpHead head = follow(reached, token.empty() ? address.bearer_token : token, headers, sink);
  if (head.status != 401 || address.repository.empty()) {
    return head;
  }
  const auto fresh = ask_for_token(head, address);
  if (!fresh) {
    return head;
  }
  // The token is for whoever asked for it, which after a redirect is not the first host.
  if (site_of(reached) == site_of(url)) {
    token = *fresh;
  }
  return follow(reached, *fresh, headers, sink);
}

HttpHead Remote::follow(std::string& url, const std::string& token, const Headers& headers,
                            const BodySink& sink) {
  const std::string trusted_site = site_of(url);
  for (int hop = 0; hop <= kMostRedirects; ++hop) {
    const std::string site = site_of(url);
    if (site.starts_with("http:") && !policy_.allows_plain_http) {
      throw SourceFailed(fmt::format("{} is plain HTTP, which needs --insecure", site));
    }
    Headers sent = headers;
    if (!token.empty() && site == trusted_site) {
      sent.push_back("Authorization: Bearer " + token);
    }
    std::size_t ignored_bytes = 0;
    HttpHead head = client_.get(url, sent, [&](const HttpHead& seen, auto bytes) {
      if (seen.status == 200 || seen.status == 206) {
        return sink(seen, bytes);
      }
      return (ignored_bytes += bytes.size()) <= kMostSmallBodyBytes;
    });
    if (!is_redirect(head) || head.redirect_url.empty()) {
      return head;
    }
    url = head.redirect_url;
  }
  throw SourceFailed(fmt::format("it redirected more than {} times", kMostRedirects));
}

std::optional<std::string> Remote::ask_for_token(HttpHead& refusal, const Address& address) {
  const auto challenge = parse_bearer_challenge(refusal.header("www-authenticate"));
  if (!challenge) {
    return std::nullopt;
  }
  const std::string scopes =
      challenge->scope.empty() ? "repository:" + address.repository + ":pull" : challenge->scope;
  std::vector<std::string> query;
  if (!challenge->service.empty()) {
    query.push_back("service=" + percent_encoded(challenge->service));
  }
  for (const std::string_view scope : split(scopes, ' ')) {
    query.push_back("scope=" + percent_encoded(scope));
  }
  std::string url = challenge->realm +
                    (challenge->realm.find('?') == std::string::npos ? '?' : '&') +
                    join(query, "&");
  std::string body;
  const HttpHead head = follow(url, {}, {}, [&](const HttpHead& /*seen*/, auto bytes) {
    body.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return body.size() <= kMostSmallBodyBytes;
  });
  if (head.status == 429 || head.status >= 500) {
    refusal = head;
    return std::nullopt;
  }
  return parse_token(body);
}

}  // namespace blobcheck::net
