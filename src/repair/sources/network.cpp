#include "repair/sources/network.h"

#include <algorithm>

#include "domain/messages/models.h"
#include "domain/messages/network.h"
#include "domain/messages/repair.h"
#include "repair/sources/patch.h"

namespace blobcheck::repair {

class Network::DownloadOffer final : public Offer {
 public:
  DownloadOffer(Network& network, const WantedBlob& wanted, std::vector<net::Address> addresses)
      : network_(network),
        wanted_(wanted),
        addresses_(std::move(addresses)),
        planner_(wanted, network.opener_, network.engine_) {}

  Message describe() override {
    const StagingPreview staging = preview_staging(wanted_.store, wanted_.blob);
    about_repair::WouldFetch plan{.size = wanted_.size(), .from = addresses_.front().shown};
    if (!plan.size && staging.half_done) {
      plan.size = staging.half_done->info().size();  // As the source told an earlier repair.
    }
    if (plan.size) {
      const Patch patch = planner_.preview(staging, *plan.size);
      const std::uint64_t bytes = total_length(patch.ranges);
      if (patch.is_needless || (bytes > 0 && bytes < *plan.size)) {
        plan.part = bytes;
      }
    }
    return plan;
  }

  Message supply(Draft& copy) override {
    net::SourceFailed::Attempts failures;
    for (const net::Address& address : addresses_) {
      try {
        return supply_from(address, copy);
      } catch (const net::SourceFailed& failure) {
        const bool has_moved = address.is_by_tag && failure.cause() == SourceFailure::has_bad_copy;
        failures.emplace_back(
            address.shown, has_moved
                               ? net::SourceFailed(about_network::Plain::tag_names_other_manifest,
                                                   SourceFailure::lacks_blob)
                               : failure);
      }
    }
    throw net::SourceFailed::at_every_origin(failures);
  }

 private:
  Message supply_from(const net::Address& address, Draft& copy) {
    net::Download download = network_.download_from(address, wanted_.rules);
    const auto known_size = wanted_.size();
    const std::uint64_t size = known_size ? *known_size : download.ask_size();
    const std::uint64_t fetched_before = network_.bytes_fetched_;
    if (wanted_.blob.is_manifest && size > kMaxManifestBytes) {
      throw net::SourceFailed(about_repair::OfferedManifestTooLarge{size},
                              SourceFailure::has_bad_copy);
    }
    const Patch patch = planner_.prepare(copy, size);
    if (!patch.is_needless && !fetch_until_right(download, copy, patch.ranges, size)) {
      copy.discard();
      throw net::SourceFailed(about_repair::Plain::fetched_bytes_are_wrong,
                              SourceFailure::has_bad_copy);
    }
    return about_repair::Fetched{network_.bytes_fetched_ - fetched_before, size, address.shown};
  }

  // Tries the patch, then the rest of the bad segments, then all of it.
  static bool fetch_until_right(net::Download& download, Draft& copy, const Ranges& patch,
                                std::uint64_t size) {
    const auto is_repaired_by = [&](const Ranges& ranges) {
      if (ranges.empty()) {
        return false;
      }
      copy.require_room(total_length(ranges));
      download.fetch(ranges, size,
                     [&](auto bytes, std::uint64_t offset) { copy.write_fetched(bytes, offset); });
      return copy.is_right();
    };
    if (is_repaired_by(patch)) {
      return true;
    }
    if (total_length(patch) >= size) {
      return false;
    }
    // A segment may have had other damage beside the zeros that seemed to explain it.
    if (!patch.empty() &&
        is_repaired_by(without(joined(copy.outcome().evidence->bad_segments), patch))) {
      return true;
    }
    copy.start_empty(size);
    return is_repaired_by({{0, size}});
  }

  Network& network_;
  const WantedBlob& wanted_;
  std::vector<net::Address> addresses_;
  PatchPlanner planner_;
};

std::vector<net::Address> Network::addresses_of(const WantedBlob& wanted) const {
  return net::addresses_of(wanted.store, wanted.blob, wanted.rules.token(), policy_);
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
    throw net::SourceFailed(about_models::Plain::origin_tells_no_digest, SourceFailure::lacks_blob);
  } catch (const net::SourceFailed& failure) {
    throw net::SourceFailed::at_every_origin({{address.shown, failure}});
  }
}

std::unique_ptr<Offer> Network::offer(const WantedBlob& wanted) {
  auto addresses = addresses_of(wanted);
  if (addresses.empty()) {
    return nullptr;
  }
  const net::Address first = addresses.front();
  std::erase_if(addresses, [](const net::Address& each) { return !each.ruled_out_by.empty(); });
  if (addresses.empty()) {
    net::require_allowed(first);
  }
  return std::make_unique<DownloadOffer>(*this, wanted, std::move(addresses));
}

bool Network::has_origin(const WantedBlob& wanted) const {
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
