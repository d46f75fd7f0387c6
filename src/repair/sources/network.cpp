#include "repair/sources/network.h"

#include <algorithm>

#include "repair/sources/patch.h"

namespace blobcheck::repair {
namespace {

// A file that is too short or too long may be a download that an origin's own bad copy gave.
bool is_worth_a_download(const WantedBlob& wanted) {
  const auto is_declared = [&](const Use& use) {
    return use.declared_size == static_cast<std::int64_t>(*wanted.size);
  };
  return !wanted.size || std::ranges::any_of(wanted.blob.uses, is_declared) ||
         (wanted.judged.evidence && wanted.judged.evidence->zeros.all_zero);
}

}  // namespace

class Network::DownloadOffer final : public Offer {
 public:
  DownloadOffer(Network& network, const WantedBlob& wanted, std::vector<net::Address> addresses)
      : network_(network),
        wanted_(wanted),
        addresses_(std::move(addresses)),
        planner_(wanted, network.opener_, network.engine_) {}

  std::string describe() override {
    const StagingPreview staging = preview_staging(wanted_.store, wanted_.blob);
    const std::string& origin = addresses_.front().shown;
    std::optional<std::uint64_t> size = wanted_.size;
    if (!size && staging.half_done) {
      size = staging.half_done->info().size();  // As the origin gave it to an earlier repair.
    }
    if (!size) {
      return "would fetch all of it from " + origin;
    }
    const Patch patch = planner_.preview(staging, *size);
    const std::uint64_t bytes = total_length(patch.ranges);
    if (patch.is_needless || (bytes > 0 && bytes < *size)) {
      return fmt::format("would fetch {} of its {} from {}, and all of it if that is not enough",
                         format_size(bytes), format_size(*size), origin);
    }
    return fmt::format("would fetch all of its {} from {}", format_size(*size), origin);
  }

  std::string supply(Draft& copy) override {
    net::SourceFailed::Attempts failures;
    for (const net::Address& address : addresses_) {
      try {
        return supply_from(address, copy);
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
  std::string supply_from(const net::Address& address, Draft& copy) {
    net::Download download = network_.download_from(address, wanted_.rules);
    const auto known_size = wanted_.size;
    const std::uint64_t size = known_size ? *known_size : download.ask_size();
    const std::uint64_t fetched_before = network_.bytes_fetched_;
    if (wanted_.blob.is_manifest && size > kMaxManifestBytes) {
      throw net::SourceFailed(
          fmt::format("it offers {}, which is over the limit for a manifest", format_size(size)),
          SourceFailure::has_bad_copy);
    }
    const Patch patch = planner_.prepare(copy, size);
    if (!patch.is_needless && !fetch_until_intact(download, copy, patch.ranges, size)) {
      copy.discard();
      throw net::SourceFailed("the bytes that it sent have the wrong digest",
                              SourceFailure::has_bad_copy);
    }
    return fmt::format("fetched {} of its {} from {}",
                       format_size(network_.bytes_fetched_ - fetched_before), format_size(size),
                       address.shown);
  }

  // Tries the patch, then the rest of the bad segments, then all of it.
  static bool fetch_until_intact(net::Download& download, Draft& copy, const Ranges& patch,
                                 std::uint64_t size) {
    const auto is_repaired_by = [&](const Ranges& ranges) {
      if (ranges.empty()) {
        return false;
      }
      copy.require_room(total_length(ranges));
      download.fetch(ranges, size,
                     [&](auto bytes, std::uint64_t offset) { copy.write_fetched(bytes, offset); });
      return copy.is_intact();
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
  return std::make_unique<DownloadOffer>(*this, wanted, std::move(addresses));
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
