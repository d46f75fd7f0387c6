#include "net/address.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "net/source_failed.h"

namespace blobcheck::net {
namespace {

constexpr std::size_t kMostAddresses = 16;

Address address_in_registry(const Origin& origin, const std::string& reference, bool as_manifest) {
  const std::string host = origin.address.substr(0, origin.address.find('/'));
  const std::string repository = origin.address.substr(host.size() + 1);
  return {.url = fmt::format("{}/v2/{}/{}/{}", host, repository,
                             as_manifest ? "manifests" : "blobs", reference),
          .authority = host,
          .shown = origin.address,
          .repository = repository,
          .is_manifest = as_manifest,
          .is_by_tag = reference == origin.tag,
          .ruled_out_by = origin.ruled_out_by};
}

}  // namespace

Address address_of_file(const Origin& origin) {
  constexpr std::string_view kAfterScheme = "://";
  const std::string& url = origin.address;
  const std::size_t scheme_end = url.find(kAfterScheme);
  const bool has_scheme = scheme_end != std::string::npos;
  const std::size_t start = has_scheme ? scheme_end + kAfterScheme.size() : 0;
  const std::string authority = url.substr(start, url.find('/', start) - start);
  return {.url = url,
          .has_scheme = has_scheme,
          .is_plain_http = lower_case(url).starts_with("http://"),
          .authority = authority,
          .shown = authority.substr(authority.rfind('@') + 1),  // Without a password.
          .bearer_token = origin.token != nullptr ? origin.token() : "",
          .ruled_out_by = origin.ruled_out_by,
          .explain_refusal = origin.explain_refusal};
}

std::vector<Address> addresses_of(const Inventory& store, const Blob& blob,
                                  const NetworkPolicy& policy) {
  std::vector<Address> addresses;
  const auto add = [&](Address address) {
    address.blob = blob.path.text();
    if (addresses.size() < kMostAddresses &&
        std::find(addresses.begin(), addresses.end(), address) == addresses.end()) {
      addresses.push_back(std::move(address));
    }
  };
  for (const Use& use : blob.uses) {
    const std::optional<Origin> origin = store.referrers[use.referrer].origin();
    if (!origin || (origin->is_created_here && !policy.may_name_local_models)) {
      continue;
    }
    if (origin->protocol == Origin::Protocol::file_url) {
      add(address_of_file(*origin));
      continue;
    }
    const bool is_manifest = blob.is_manifest || use.role == "manifest";
    if (is_manifest) {
      add(address_in_registry(*origin, blob.digest.text(), true));
    }
    add(address_in_registry(*origin, blob.digest.text(), false));
    // Ollama's own registry may serve a manifest in no other way.
    if (is_manifest && !origin->tag.empty()) {
      add(address_in_registry(*origin, origin->tag, true));
    }
  }
  return addresses;
}

void require_allowed(const Address& address) {
  if (!address.ruled_out_by.empty()) {
    throw SourceFailed(
        fmt::format("{}: not contacted, because {} is set", address.shown, address.ruled_out_by),
        SourceFailure::unreachable);
  }
}

}  // namespace blobcheck::net
