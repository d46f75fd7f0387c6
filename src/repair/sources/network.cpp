#include "repair/sources/network.h"

#include <algorithm>

#include "repair/sources/blob_download.h"

namespace blobcheck::repair {
namespace {

class OriginOffer final : public Offer {
 public:
  OriginOffer(Network& network, const WantedBlob& wanted, std::vector<net::Address> addresses)
      : download_(network, wanted), addresses_(std::move(addresses)) {}

  std::string describe() override { return download_.describe(addresses_.front().shown); }

  std::string supply(Draft& copy) override {
    net::SourceFailed::Attempts failures;
    for (const net::Address& address : addresses_) {
      try {
        return download_.supply(address, copy);
      } catch (const net::SourceFailed& failure) {
        failures.emplace_back(address.shown, failure);
        if (address.is_by_tag && failure.cause() == SourceFailure::has_bad_copy) {
          failures.back().second = {"the tag now points to a different manifest",
                                    SourceFailure::lacks_blob};
        }
      }
    }
    throw net::SourceFailed::at_every_origin(failures);
  }

 private:
  BlobDownload download_;
  std::vector<net::Address> addresses_;
};

}  // namespace

std::vector<net::Address> Network::addresses_of(const WantedBlob& wanted) const {
  return net::addresses_of(wanted.store, wanted.blob, policy_);
}

net::Download Network::download_from(const net::Address& address,
                                     const stores::ApplicationRules& rules) {
  const engine::Context& context = engine_.context();
  if (!remote_) {
    policy_.proxy_variables = rules.proxy_variables;
    remote_.emplace(policy_, context.stop);
  }
  return {*remote_, address, context.stop, context.rate, context.meter, bytes_fetched_};
}

Digest Network::ask_digest(const net::Address& address, const stores::ApplicationRules& rules) {
  net::require_allowed(address);
  net::Download download = download_from(address, rules);
  try {
    if (auto digest = rules.digest_of_etag(download.ask_etag())) {
      return std::move(*digest);
    }
    throw net::SourceFailed(
        "the server does not give the file's digest, so a download could not be verified",
        SourceFailure::lacks_blob);
  } catch (const net::SourceFailed& failure) {
    throw net::SourceFailed::at_every_origin({{address.shown, failure}});
  }
}

std::unique_ptr<Offer> Network::offer(const WantedBlob& wanted, SourceNotes& /*notes*/) {
  auto addresses = addresses_of(wanted);
  if (addresses.empty() || !is_worth_a_download(wanted)) {
    return nullptr;
  }
  const net::Address first = addresses.front();
  std::erase_if(addresses, [](const net::Address& each) { return !each.ruled_out_by.empty(); });
  if (addresses.empty()) {
    net::require_allowed(first);
  }
  return std::make_unique<OriginOffer>(*this, wanted, std::move(addresses));
}

bool Network::may_have(const WantedBlob& wanted) const {
  return std::ranges::any_of(addresses_of(wanted),
                             [](const net::Address& each) { return each.ruled_out_by.empty(); });
}

void Network::fetch(const WantedBlob& wanted, const Ranges& ranges, std::uint64_t size,
                    Draft& copy) {
  net::SourceFailed::Attempts failures;
  for (const net::Address& address : addresses_of(wanted)) {
    try {
      net::require_allowed(address);
      download_from(address, wanted.rules)
          .fetch(ranges, size, std::bind_front(&Draft::write_fetched, &copy));
      return;
    } catch (const net::SourceFailed& failure) {
      failures.emplace_back(address.shown, failure);
    }
  }
  throw net::SourceFailed::at_every_origin(failures);
}

}  // namespace blobcheck::repair
