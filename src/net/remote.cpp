#include "net/remote.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "net/http_fields.h"
#include "net/url.h"

namespace blobcheck::net {
namespace {

constexpr int kMostRedirects = 10;
constexpr std::size_t kTimeoutsToAbandonHost = 3;
// Of a token, or of an error page that is read only to keep the connection.
constexpr std::size_t kMostSmallBodyBytes = 256 * kKiB;
constexpr const char* kAcceptManifests =
    "Accept: application/vnd.ollama.manifest.list.v2+json, "
    "application/vnd.docker.distribution.manifest.v2+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json";
constexpr const char* kAcceptJson = "Accept: application/json";
constexpr const char* kPlainScheme = "http://";
constexpr const char* kSecureScheme = "https://";

// A registry without TLS nearly always has a port in its name, and a public one has none.
bool may_lack_tls(const std::string& host) {
  return host.find(':') != std::string::npos;
}

bool is_redirect(const HttpHead& head) {
  const int status = head.status;
  // Ollama's client also follows the Location of a 200, so a registry may rely on that.
  return status == 301 || status == 302 || status == 303 || status == 307 || status == 308 ||
         (status == 200 && head.content_length == 0U);
}

bool is_refusal(const HttpHead& head) {
  return head.status == 401 || head.status == 403;
}

}  // namespace

Remote::Remote(const NetworkPolicy& policy, StopCondition stop)
    : policy_(policy), client_(policy, std::move(stop)) {}

void Remote::give_up_on(const Address& address, const std::string& cause) {
  abandoned_hosts_.emplace(address.authority, cause);
}

void Remote::note_timeout(const Address& address, const std::string& cause) {
  std::set<std::string>& blobs = timed_out_blobs_of_host_[address.authority];
  blobs.insert(address.blob);
  if (blobs.size() >= kTimeoutsToAbandonHost) {
    give_up_on(address, cause);
  }
}

std::vector<std::string> Remote::schemes_for(const std::string& host) const {
  if (const auto known = scheme_of_host_.find(host); known != scheme_of_host_.end()) {
    return {known->second};
  }
  if (!policy_.allows_plain_http) {
    return {kSecureScheme};
  }
  if (may_lack_tls(host)) {
    return {kPlainScheme, kSecureScheme};
  }
  return {kSecureScheme, kPlainScheme};
}

HttpHead Remote::get(const Address& address, ByteRange range, const BodySink& sink) {
  Headers headers{fmt::format("Range: bytes={}-{}", range.offset, range.end() - 1)};
  if (address.is_manifest) {
    headers.emplace_back(kAcceptManifests);
  }
  if (auto served = get_from_known_destination(address, headers, sink)) {
    timed_out_blobs_of_host_.erase(address.authority);
    return std::move(*served);
  }
  HttpHead head = request(address, headers, sink);
  if (head.is_success() && !last_destination_.empty()) {
    destinations_[address.url] = {last_destination_, head.etag, head.other_site};
  }
  return head;
}

HttpHead Remote::look_up(const Address& address, const BodySink& sink) {
  return request(address, {kAcceptJson}, sink);
}

HttpHead Remote::request(const Address& address, const Headers& headers, const BodySink& sink) {
  if (const auto abandoned = abandoned_hosts_.find(address.authority);
      abandoned != abandoned_hosts_.end()) {
    throw SourceFailed(abandoned->second, SourceFailure::unreachable);
  }
  HttpHead head = address.has_scheme ? get_with_token(address.url, address, headers, sink)
                                     : get_by_any_scheme(address, headers, sink);
  if (head.is_success()) {
    timed_out_blobs_of_host_.erase(address.authority);
  }
  return head;
}

std::optional<HttpHead> Remote::get_from_known_destination(const Address& address,
                                                           const Headers& headers,
                                                           const BodySink& sink) {
  // It is put back only if it works, so the try after any failure asks the origin.
  auto known = destinations_.extract(address.url);
  if (!known || abandoned_hosts_.contains(address.authority)) {
    return std::nullopt;
  }
  const auto is_file = [](const HttpHead& seen) { return seen.is_success() && !seen.is_web_page; };
  std::string url = known.mapped().url;
  HttpHead head = follow(url, {}, headers, [&](const HttpHead& seen, auto bytes) {
    return is_file(seen) && sink(seen, bytes);
  });
  head.etag = known.mapped().etag;
  head.other_site = known.mapped().other_site;
  if (is_file(head)) {
    destinations_.insert(std::move(known));
    return head;
  }
  // A new address would not end a wait that the server asks for.
  return head.status == 429 || head.status >= 500 ? std::optional(head) : std::nullopt;
}

HttpHead Remote::get_by_any_scheme(const Address& address, const Headers& headers,
                                   const BodySink& sink) {
  const std::string& host = address.authority;
  std::optional<HttpError> first_failure;
  for (const std::string& scheme : schemes_for(host)) {
    const std::uint64_t sent_before = requests_sent();
    try {
      HttpHead head = get_with_token(scheme + address.url, address, headers, sink);
      // This is how a server that expects TLS answers plain HTTP.
      if (head.status != 400 || scheme != kPlainScheme || scheme_of_host_.contains(host)) {
        scheme_of_host_[host] = scheme;
        return head;
      }
      first_failure.emplace(HttpError::Cause::other, "the server answered HTTP 400");
    } catch (const HttpError& error) {
      const bool lacks_tls = error.cause() == HttpError::Cause::not_tls;
      // After a request was answered, the server without TLS is another that it pointed to.
      if (lacks_tls && !policy_.allows_plain_http && requests_sent() == sent_before) {
        throw SourceFailed("the server uses plain HTTP and not TLS; add --insecure to allow that",
                           SourceFailure::needs_plain_http);
      }
      if (!lacks_tls && error.cause() != HttpError::Cause::no_answer) {
        throw;
      }
      first_failure = first_failure.value_or(error);
    }
  }
  throw HttpError(*first_failure);
}

HttpHead Remote::get_with_token(const std::string& url, const Address& address,
                                const Headers& headers, const BodySink& sink) {
  if (!address.bearer_token.empty()) {
    return get_with_users_token(url, address, headers, sink);
  }
  std::string& token = token_for_[site_of(url).text + '/' + address.repository];
  std::string reached = url;
  HttpHead head = follow(reached, token, headers, sink);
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

// The hub refuses an expired token even for a file that needs none.
HttpHead Remote::get_with_users_token(const std::string& url, const Address& address,
                                      const Headers& headers, const BodySink& sink) {
  std::string reached = url;
  if (urls_served_without_token_.contains(url)) {
    return follow(reached, {}, headers, sink);
  }
  HttpHead with = follow(reached, address.bearer_token, headers, sink);
  if (!is_refusal(with) || !with.other_site.empty()) {
    return with;
  }
  reached = url;
  HttpHead without = follow(reached, {}, headers, sink);
  if (!without.is_success() && (with.is_gated || address.explain_refusal != nullptr)) {
    return with;
  }
  // A server may hide a private file behind a 404.
  if ((is_refusal(without) && without.other_site.empty() && !without.is_gated) ||
      without.status == 404) {
    throw SourceFailed(
        fmt::format(
            "the server refused your token (HTTP {}), and a request without it (HTTP {}): the "
            "token has expired or has no access to the model, or the model does not exist there",
            with.status, without.status),
        SourceFailure::wants_login);
  }
  if (without.is_success()) {
    urls_served_without_token_.insert(url);
  }
  return without;
}

HttpHead Remote::follow(std::string& url, const std::string& token, const Headers& headers,
                        const BodySink& sink) {
  const std::string first_url = url;
  const Site trusted_site = site_of(url);
  const Purpose purpose = headers == Headers{kAcceptJson} ? Purpose::look_up : Purpose::download;
  std::string etag;  // A storage host has ETags of its own, which mean nothing.
  for (int hop = 0; hop <= kMostRedirects; ++hop) {
    const Site site = site_of(url);
    // A digest vouches for a download from anywhere, but nothing vouches for a digest.
    if (purpose == Purpose::look_up && site != trusted_site) {
      throw SourceFailed("the server redirected to " + site.text + ", which was not asked",
                         SourceFailure::unreachable);
    }
    if (site.is_plain_http && !policy_.allows_plain_http) {
      throw SourceFailed(site.text + " uses plain HTTP; add --insecure to allow that",
                         SourceFailure::needs_plain_http);
    }
    Headers sent = headers;
    const bool has_token = !token.empty() && site == trusted_site;
    if (has_token) {
      sent.push_back("Authorization: Bearer " + token);
    }
    std::size_t ignored_bytes = 0;
    const auto take = [&](const HttpHead& seen, auto bytes) {
      if (seen.is_success()) {
        return sink(seen, bytes);
      }
      return (ignored_bytes += bytes.size()) <= kMostSmallBodyBytes;
    };
    HttpHead head = client_.get(url, sent, take, purpose);
    etag = site == trusted_site && etag.empty() ? head.etag : etag;
    head.etag = etag;
    head.other_site = site == trusted_site ? "" : site.text;
    if (!is_redirect(head) || head.redirect_url.empty()) {
      last_destination_ = hop > 0 && !has_token ? url : "";
      return head;
    }
    url = with_login_of(first_url, head.redirect_url);
  }
  throw SourceFailed(fmt::format("the server redirected more than {} times", kMostRedirects),
                     SourceFailure::unreachable);
}

std::optional<std::string> Remote::ask_for_token(HttpHead& refusal, const Address& address) {
  const std::optional<BearerChallenge> challenge = refusal.challenge;
  if (!challenge) {
    return std::nullopt;
  }
  const std::string scopes =
      challenge->scope.empty() ? "repository:" + address.repository + ":pull" : challenge->scope;
  std::vector<std::string> query;
  if (!challenge->service.empty()) {
    query.push_back("service=" + challenge->service);
  }
  for (const std::string_view scope : split(scopes, ' ')) {
    query.push_back("scope=" + std::string(scope));
  }
  std::string url = with_query(challenge->realm, query);
  if (address.has_scheme) {
    url = with_login_of(address.url, url);
  }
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
