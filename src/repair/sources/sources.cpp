#include "repair/sources/sources.h"

#include "domain/messages/repair.h"

namespace blobcheck::repair {

Sources::Sources(const RepairOptions& options, engine::Engine& engine)
    : options_(options),
      local_files_(options.from, opener_, engine),
      network_(options.network, opener_, engine),
      cheapest_first_{&empty_file_, &local_files_} {
  if (!options.offline) {
    cheapest_first_.push_back(&network_);
  }
}

std::unique_ptr<Offer> Sources::cheapest_offer(const WantedBlob& wanted) {
  for (Source* const source : cheapest_first_) {
    if (auto offer = source->offer(wanted)) {
      return offer;
    }
  }
  about_repair::NoSource none{.searched_other_places = !options_.from.empty()};
  if (const auto unused = net::addresses_of(wanted.store, wanted.blob, {}); !unused.empty()) {
    none.origin_ruled_out = unused.front().shown;
  }
  throw net::SourceFailed(std::move(none));
}

net::Address Sources::origin_of(const Inventory& store, const Blob& file,
                                const stores::OwnerRules& rules) const {
  net::Address address = net::addresses_of(store, file, rules.token()).at(0);
  if (options_.offline) {
    throw net::SourceFailed(about_repair::NoSource{false, address.shown});
  }
  return address;
}

void Sources::add_to(StoreReport& report, bool has_any_failed) const {
  report.bytes_fetched = network_.bytes_fetched();
  if (const auto& refusals = opener_.refusals(); !refusals.empty()) {
    report.notes.emplace_back(about_repair::SourcesRefused{refusals.size(), refusals.front()});
  }
  if (has_any_failed) {
    if (!local_files_.first_problem().empty()) {
      report.notes.emplace_back(about_repair::SearchIncomplete{local_files_.first_problem()});
    }
    report.notes.emplace_back(about_repair::Plain::other_sources_will_do);
  }
}

}  // namespace blobcheck::repair
