#pragma once

#include <functional>

#include "domain/report.h"
#include "repair/options.h"
#include "repair/sources/local_files.h"
#include "repair/sources/mirrors.h"
#include "repair/sources/network.h"
#include "repair/sources/parity.h"

namespace blobcheck::repair {

// The same cause, as the advice knows it.
Refusal as_refusal(const net::SourceFailed& failure, const std::string& prefix = {});

// All the sources for one store, with what they learn from one blob to the next.
class Sources {
 public:
  enum class Reach : std::uint8_t { this_machine, anywhere };
  using Take = std::function<void(const WantedBlob&, Offer&)>;

  Sources(const RepairOptions& options, engine::Engine& engine);
  Sources(const Sources&) = delete;
  Sources& operator=(const Sources&) = delete;

  // Gives `take` one offer after another, cheapest first, while that throws net::SourceFailed.
  // Throws Refusal after the last.
  void try_offers(WantedBlob wanted, Reach reach, const Take& take);

  // Where the digest of a file could be asked for. Throws net::SourceFailed if that is ruled out.
  [[nodiscard]] net::Address origin_of(const Inventory& store, const Blob& file) const;
  Network& network() { return network_; }
  Mirrors& mirrors() { return mirrors_; }
  LocalFiles& local_files() { return local_files_; }
  ForeignFiles& foreign_files() { return foreign_files_; }
  SourceOpener& opener() { return opener_; }

  // Reports what was fetched, and what could not be searched.
  void add_to(StoreReport& report) const;

 private:
  [[nodiscard]] net::SourceFailed nothing_has(const WantedBlob& wanted) const;

  const RepairOptions& options_;
  SourceOpener opener_;
  ForeignFiles foreign_files_;
  LocalFiles local_files_;
  Network network_;
  Mirrors mirrors_;
  Parity parity_;
  Parity parity_with_mirrors_;
  Parity parity_with_network_;
  bool has_any_failed_ = false;
};

}  // namespace blobcheck::repair
