#include "net/address.h"

#include "support/testing.h"

namespace blobcheck::net {
namespace {

std::vector<Address> addresses_at(const std::vector<Origin>& origins, bool is_manifest = false) {
  Inventory store;
  Blob blob{.digest = {Algorithm::sha256, "ab"}, .is_manifest = is_manifest};
  for (const Origin& origin : origins) {
    blob.uses.push_back({.referrer = store.referrers.size()});
    store.referrers.push_back({.recovery = recovery_by({origin})});
  }
  return addresses_of(store, blob);
}

Address address_of_url(const std::string& url, bool takes_token = false) {
  const auto token = +[] { return std::string("secret"); };
  return addresses_at({{Origin::Protocol::file_url, url, takes_token ? token : nullptr}}).at(0);
}

TEST_CASE("a registry is asked once, for a manifest by both routes, and gets no user's token") {
  const Origin origin{Origin::Protocol::oci_registry, "localhost:5000/me/model"};
  CHECK(addresses_at({origin, origin}).size() == 1);
  const std::vector<Address> both = addresses_at({origin}, true);
  REQUIRE(both.size() == 2);
  CHECK(both[0].url == "localhost:5000/v2/me/model/manifests/sha256:ab");
  CHECK(both[1].url == "localhost:5000/v2/me/model/blobs/sha256:ab");
  CHECK(both[0].bearer_token.empty());
  CHECK(both[1].bearer_token.empty());
}

TEST_CASE("the user's token goes only to an origin that takes it") {
  CHECK(address_of_url("https://localhost/file", true).bearer_token == "secret");
  CHECK(address_of_url("https://localhost/file", false).bearer_token.empty());
}

TEST_CASE("an address is plain HTTP only if its URL says so") {
  CHECK(address_of_url("http://localhost/file").is_plain_http);
  CHECK(address_of_url("HTTP://localhost/file").is_plain_http);
  CHECK_FALSE(address_of_url("https://localhost/file").is_plain_http);
  CHECK_FALSE(address_of_url("localhost:80/file").is_plain_http);
}

TEST_CASE("an address is shown without its password") {
  CHECK(address_of_url("https://me:secret@localhost:8443/file").shown == "localhost:8443");
}

}  // namespace
}  // namespace blobcheck::net
