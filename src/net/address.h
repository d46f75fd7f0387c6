#pragma once

#include <string>
#include <vector>

#include "domain/inventory.h"

namespace blobcheck::net {

// One place on the network that should have one blob.
struct Address {
  std::string url;
  bool has_scheme = false;     // Without one, either may be right.
  bool is_plain_http = false;  // The URL itself says so.
  std::string authority;       // The host, with whatever port and login the URL gives.
  std::string shown;
  std::string repository;  // For the scope of a token.
  std::string bearer_token;
  bool is_manifest = false;

  bool operator==(const Address&) const = default;
};

// In the order in which to try them. `token` is the user's, for the origins that take it.
// A check calls this to advise a repair, so it does not load libcurl.
std::vector<Address> addresses_of(const Inventory& store, const Blob& blob,
                                  const std::string& token);

}  // namespace blobcheck::net
