#pragma once

#include <string>
#include <vector>

#include "domain/inventory.h"
#include "net/policy.h"

namespace blobcheck::net {

// One URL that should have one blob.
struct Address {
  std::string url;
  bool has_scheme = false;     // Without one, either may work.
  bool is_plain_http = false;  // The URL itself says so.
  std::string authority;       // The host, with whatever port and login the URL gives.
  std::string shown;
  std::string repository;  // For the scope of a token.
  std::string bearer_token;
  bool is_manifest = false;
  bool is_by_tag = false;                                // So it may serve another manifest by now.
  std::string ruled_out_by;                              // A variable of the user's.
  std::string blob;                                      // The same in every address of one blob.
  std::string (*explain_refusal)(int status) = nullptr;  // As in Origin.

  bool operator==(const Address&) const = default;
};

// For Origin::Protocol::file_url.
Address address_of_file(const Origin& origin);

// In the order in which to try them.
// A check calls this to advise a repair, so it does not load libcurl.
std::vector<Address> addresses_of(const Inventory& store, const Blob& blob,
                                  const NetworkPolicy& policy = {});

// Throws SourceFailed, which names the origin and the variable, if the user has ruled it out.
void require_allowed(const Address& address);

}  // namespace blobcheck::net
