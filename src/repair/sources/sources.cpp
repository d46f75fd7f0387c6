#include "repair/sources/sources.h"

#include <algorithm>

#include "domain/messages/repair.h"

namespace blobcheck::repair {
namespace {

RepairFailure setback_at(SourceFailure origin) {
  switch (origin) {
    case SourceFailure::needs_plain_http:
      return RepairFailure::origin_needs_plain_http;
    case SourceFailure::wants_login:
      return RepairFailure::origin_wants_login;
    case SourceFailure::lacks_blob:
      return RepairFailure::origin_lacks_blob;
    case SourceFailure::has_bad_copy:
      return RepairFailure::origin_has_bad_copy;
    case SourceFailure::unreachable:
      break;
  }
  return RepairFailure::origin_unreachable;
}

net::NetworkPolicy policy_of(const RepairOptions& options) {
  net::NetworkPolicy policy = options.network;
  policy.may_name_local_models = !options.is_unattended;
  return policy;
}

// A file that is too short or too long may be a download that an origin's own bad copy gave.
bool is_worth_a_download(const WantedBlob& wanted) {
  const auto is_declared = [&](const Use& use) {
    return use.declared_size == static_cast<std::int64_t>(*wanted.size());
  };
  return !wanted.size() || std::ranges::any_of(wanted.blob.uses, is_declared) ||
         (wanted.judged.evidence && wanted.judged.evidence->zeros.all_zero);
}

}  // namespace

NoSourceLeft::NoSourceLeft(const net::SourceFailed& last)
    : NoSourceLeft(last.message(), setback_at(last.cause())) {}

Sources::Sources(const RepairOptions& options, engine::Engine& engine)
    : options_(options),
      foreign_files_(options.from, opener_, engine.context().stop),
      parity_(foreign_files_, opener_, engine),
      local_files_(foreign_files_, opener_, engine),
      network_(policy_of(options), opener_, engine) {}

void Sources::try_offers(WantedBlob wanted, Reach reach, const Take& take) {
  const bool is_online = reach == Reach::anywhere && !options_.offline;
  const auto sizes = wanted.possible_sizes();
  std::optional<net::SourceFailed> failure;
  const auto is_taken = [&](Source& source, const std::optional<std::uint64_t>& size) {
    wanted.assumed_size = size;
    try {
      const bool is_ruled_out = &source == &network_ && !(is_online && is_worth_a_download(wanted));
      const std::unique_ptr<Offer> offer = is_ruled_out ? nullptr : source.offer(wanted);
      if (offer) {
        take(wanted, *offer);
      }
      return offer != nullptr;
    } catch (const net::SourceFailed& cause) {
      // The network's word on the likeliest size says most.
      failure = failure && size != sizes.front() ? failure : cause;
      return false;
    }
  };
  const auto is_taken_at_some_size = [&](Source& source) {
    return std::ranges::any_of(sizes, [&](const auto& size) { return is_taken(source, size); });
  };
  // Parity knows the size. It goes to the network only after the whole copies on this machine.
  parity_.use(nullptr);
  if (is_taken(empty_file_, sizes.front()) || is_taken(parity_, sizes.front()) ||
      is_taken_at_some_size(local_files_)) {
    return;
  }
  const std::optional<about_healing::BeyondParity> shortfall = parity_.shortfall();
  parity_.use(&network_);
  if ((shortfall && is_online && is_taken(parity_, sizes.front())) ||
      is_taken_at_some_size(network_)) {
    return;
  }
  has_any_failed_ = true;
  const NoSourceLeft last(failure.value_or(nothing_has(wanted)));
  if (shortfall) {
    throw NoSourceLeft(about_healing::BeyondParity{shortfall->wrong_bytes, shortfall->longest_hole,
                                                   last.message()},
                       last.setback());
  }
  throw NoSourceLeft(last);
}

net::SourceFailed Sources::nothing_has(const WantedBlob& wanted) const {
  about_repair::NoSource none{.searched_other_places = !options_.from.empty()};
  if (const auto unused = net::addresses_of(wanted.store, wanted.blob, {}); !unused.empty()) {
    if (!options_.offline &&
        net::addresses_of(wanted.store, wanted.blob, {}, policy_of(options_)).empty()) {
      return {
          Verbatim{fmt::format(
              "no local source has its bytes, and {} was not asked, since the model was created "
              "in this store and its name is private. If you pushed it there, run `blobcheck "
              "repair` yourself",
              unused.front().shown)},
          SourceFailure::lacks_blob};
    }
    none.origin_ruled_out = unused.front().shown;
  }
  return {none, none.origin_ruled_out ? SourceFailure::unreachable : SourceFailure::lacks_blob};
}

net::Address Sources::origin_of(const Inventory& store, const Blob& file,
                                const stores::ApplicationRules& rules) const {
  net::Address address = net::addresses_of(store, file, rules.token()).at(0);
  if (options_.offline) {
    throw net::SourceFailed(about_repair::NoSource{false, address.shown},
                            SourceFailure::unreachable);
  }
  net::require_allowed(address);
  return address;
}

void Sources::add_to(StoreReport& report) const {
  report.bytes_fetched = network_.bytes_fetched();
  if (const auto& refusals = opener_.refusals(); !refusals.empty()) {
    report.notes.emplace_back(about_repair::SourcesRefused{refusals.size(), refusals.front()});
  }
  if (has_any_failed_) {
    if (!opener_.first_problem().empty()) {
      report.notes.emplace_back(about_repair::SearchIncomplete{opener_.first_problem()});
    }
    report.notes.emplace_back(about_repair::Plain::other_sources_will_do);
  }
}

}  // namespace blobcheck::repair
