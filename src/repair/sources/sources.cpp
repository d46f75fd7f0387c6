#include "repair/sources/sources.h"

#include <algorithm>
#include "hash/hasher.h"

namespace blobcheck::repair {
namespace {

RepairFailure failure_at(SourceFailure origin) {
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

// Manifests may disagree, and all may be wrong. The likeliest is first. Never empty.
std::vector<std::optional<std::uint64_t>> possible_sizes(const WantedBlob& wanted) {
  const Blob& blob = wanted.blob;
  if (blob.digest == hash::digest_of(blob.digest.algorithm, "")) {
    return {0};
  }
  std::vector<std::optional<std::uint64_t>> sizes;
  const auto add = [&](std::uint64_t one) {
    if (std::ranges::find(sizes, one) == sizes.end()) {
      sizes.emplace_back(one);
    }
  };
  for (const Use& use : blob.uses) {
    if (use.declared_size > 0) {
      add(static_cast<std::uint64_t>(*use.declared_size));
    }
  }
  if (sizes.empty()) {
    return {std::nullopt};
  }
  const std::uint64_t present = wanted.judged.info.size();
  std::stable_partition(sizes.begin(), sizes.end(),
                        [&](const auto& one) { return one == present; });
  if (wanted.judged.status == engine::Outcome::Status::mismatch && present > 0) {
    add(present);
  }
  return sizes;
}

class EmptyFileOffer final : public Offer {
 public:
  [[nodiscard]] bool may_wait_for_server() const override { return false; }
  std::string describe() override {
    return "would recreate it, since its digest is that of an empty file";
  }
  std::string supply(Draft& copy) override {
    copy.start_empty(0);
    return "recreated, since its digest is that of an empty file";
  }
};

class EmptyFile final : public Source {
 public:
  std::unique_ptr<Offer> offer(const WantedBlob& wanted, SourceNotes& /*notes*/) override {
    return wanted.size == 0U ? std::make_unique<EmptyFileOffer>() : nullptr;
  }
};

net::SourceFailed ruled_out_by_offline(const std::string& searched, const net::Address& origin) {
  return {fmt::format("{}, and --offline rules out {}", searched, origin.shown),
          SourceFailure::unreachable};
}

// The advice follows the origin's cause, unless --insecure is all that a mirror lacks.
net::SourceFailed after_mirrors(const std::optional<net::SourceFailed>& at_mirrors,
                                const net::SourceFailed& elsewhere) {
  if (!at_mirrors) {
    return elsewhere;
  }
  const bool lacks_flag = at_mirrors->cause() == SourceFailure::needs_plain_http;
  return {at_mirrors->message() + "; " + elsewhere.message(),
          lacks_flag ? at_mirrors->cause() : elsewhere.cause()};
}

constexpr const char* kNoCopyInStore = "there is no intact copy in the store";

}  // namespace

Refusal as_refusal(const net::SourceFailed& failure, const std::string& prefix) {
  return Refusal(prefix + failure.message(), failure_at(failure.cause()));
}

Sources::Sources(const RepairOptions& options, engine::Engine& engine)
    : options_(options),
      foreign_files_(options.from, opener_, engine.context().stop),
      local_files_(foreign_files_, options.other_stores.get(), opener_, engine),
      network_(policy_of(options), opener_, engine),
      mirrors_(options.mirrors, network_),
      parity_(foreign_files_, opener_, engine, nullptr),
      parity_with_mirrors_(foreign_files_, opener_, engine, &mirrors_),
      parity_with_network_(foreign_files_, opener_, engine, &network_) {}

void Sources::try_offers(WantedBlob wanted, Reach reach, const Take& take) {
  const auto sizes = possible_sizes(wanted);
  SourceNotes notes;
  const auto is_repaired_from = [&](const std::vector<Source*>& sources,
                                    std::optional<net::SourceFailed>& last_failure) {
    for (Source* const source : sources) {
      for (std::size_t i = 0; i < (source->depends_on_size() ? sizes.size() : 1); ++i) {
        wanted.size = sizes[i];
        try {
          if (const std::unique_ptr<Offer> offer = source->offer(wanted, notes)) {
            take(wanted, *offer);
            return true;
          }
        } catch (const net::SourceFailed& failed) {
          // What the last source says of the likeliest size is of most use.
          if (!last_failure || i == 0) {
            last_failure = failed;
          }
        }
      }
    }
    return false;
  };
  const bool asks_mirrors = reach == Reach::anywhere && !options_.mirrors.empty();
  const bool asks_origins = reach == Reach::anywhere && !options_.offline;
  std::optional<net::SourceFailed> failure;
  std::optional<net::SourceFailed> at_mirrors;
  EmptyFile empty_file;
  // Cheapest first. Parity goes to the network only after the intact copies on this machine.
  if (is_repaired_from({&empty_file, &parity_, &local_files_}, failure) ||
      (asks_mirrors && is_repaired_from({&parity_with_mirrors_, &mirrors_}, at_mirrors)) ||
      (asks_origins && is_repaired_from({&parity_with_network_, &network_}, failure))) {
    return;
  }
  has_any_failed_ = true;
  throw as_refusal(after_mirrors(at_mirrors, failure ? *failure : nothing_has(wanted)),
                   notes.beyond_parity.empty() ? "" : notes.beyond_parity + "; ");
}

net::SourceFailed Sources::nothing_has(const WantedBlob& wanted) const {
  const std::string searched =
      kNoCopyInStore + std::string(options_.from.empty() ? "" : " or under --from");
  const auto origins = net::addresses_of(wanted.store, wanted.blob);
  if (origins.empty()) {
    return {searched + ", and nothing records where it was downloaded from",
            SourceFailure::lacks_blob};
  }
  if (!options_.offline &&
      net::addresses_of(wanted.store, wanted.blob, policy_of(options_)).empty()) {
    return {
        fmt::format("{}, and {} was not asked, because the model was created in this store and its "
                    "name is private. If you pushed it there, run `blobcheck repair` yourself",
                    searched, origins.front().shown),
        SourceFailure::lacks_blob};
  }
  if (!options_.offline) {
    return {fmt::format("{}, and it was not downloaded from {}", searched, origins.front().shown),
            SourceFailure::unreachable};
  }
  return ruled_out_by_offline(searched, origins.front());
}

net::Address Sources::origin_of(const Inventory& store, const Blob& file) const {
  net::Address address = net::addresses_of(store, file).at(0);
  if (options_.offline) {
    throw ruled_out_by_offline(kNoCopyInStore, address);
  }
  net::require_allowed(address);
  return address;
}

void Sources::add_to(StoreReport& report) const {
  report.bytes_fetched = network_.bytes_fetched();
  if (const auto& refusals = opener_.refusals(); !refusals.empty()) {
    report.notes.emplace_back(fmt::format(
        "Skipped {} that could have been a source{} {}", counted(refusals.size(), "path"),
        refusals.size() > 1 ? ". For example," : ":", refusals.front()));
  }
  if ((has_any_failed_ || options_.dry_run) &&
      std::ranges::any_of(options_.mirrors, &net::Mirror::has_secret)) {
    report.notes.emplace_back(
        "The login and the query of a --from URL are never printed. Add them again to any command "
        "that has that URL.");
  }
  if (has_any_failed_ && !opener_.first_problem().empty()) {
    report.notes.emplace_back("Not every file could be searched: " + opener_.first_problem());
  }
}

}  // namespace blobcheck::repair
