#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "domain/inventory.h"
#include "net/address.h"

// A URL that the user gave with --from. None of this loads libcurl or opens a connection.
namespace blobcheck::net {

struct Mirror {
  // What the URL may be that of.
  enum class Layout : std::uint8_t { directory, registry, hub, file };

  std::string scheme;  // In lower case, with "://".
  std::string login;   // Empty, or with its "@".
  std::string host;    // With any port.
  std::string path;    // Empty, or with its first "/".
  std::string query;   // Without its "?".

  // The login and the query may be secrets, so this is all that may be printed.
  [[nodiscard]] std::string shown() const { return scheme + host + path; }
  [[nodiscard]] bool has_secret() const { return !login.empty() || !query.empty(); }
};

struct MirrorAddress {
  Mirror::Layout layout = Mirror::Layout::directory;
  Address address;
};

// Whether this is meant as a URL, and not as a path.
bool looks_like_url(std::string_view text);

// Throws Failure, whose message quotes nothing that may be a secret.
Mirror parse_mirror(std::string_view url);

// Where a copy of the store's directory has this file.
Address address_below(const Mirror& mirror, const std::string& path);

// Likeliest first. None of them has a token of the user's.
std::vector<MirrorAddress> addresses_at(const Mirror& mirror, const Inventory& store,
                                        const Blob& blob);

}  // namespace blobcheck::net
