#pragma once

#include <functional>

#include "domain/report.h"
#include "repair/options.h"
#include "repair/sources/empty_file.h"
#include "repair/sources/local_files.h"
#include "repair/sources/network.h"
#include "repair/sources/parity.h"

namespace blobcheck::repair {

// No source had a blob's bytes.
class NoSourceLeft : public Failure {
 public:
  NoSourceLeft(Message message, RepairFailure setback)
      : Failure(std::move(message)), setback_(setback) {}
  explicit NoSourceLeft(const net::SourceFailed& last);

  [[nodiscard]] RepairFailure setback() const { return setback_; }

 private:
  RepairFailure setback_;
};

// All the sources for one store, with what they learn from one blob to the next.
class Sources {
 public:
  enum class Reach : std::uint8_t { this_machine, anywhere };
  using Take = std::function<void(const WantedBlob&, Offer&)>;

  Sources(const RepairOptions& options, engine::Engine& engine);
  Sources(const Sources&) = delete;
  Sources& operator=(const Sources&) = delete;

  // Gives `take` one offer after another, cheapest first, while that throws net::SourceFailed.
  // Throws NoSourceLeft after the last.
  void try_offers(WantedBlob wanted, Reach reach, const Take& take);

  // Where the digest of a file could be asked for. Throws net::SourceFailed if that is ruled out.
  [[nodiscard]] net::Address origin_of(const Inventory& store, const Blob& file,
                                       const stores::ApplicationRules& rules) const;
  Network& network() { return network_; }
  LocalFiles& local_files() { return local_files_; }
  ForeignFiles& foreign_files() { return foreign_files_; }
  SourceOpener& opener() { return opener_; }

  // Tells what was fetched and what was passed over.
  void add_to(StoreReport& report) const;

 private:
  [[nodiscard]] net::SourceFailed nothing_has(const WantedBlob& wanted) const;

  const RepairOptions& options_;
  SourceOpener opener_;
  ForeignFiles foreign_files_;
  EmptyFile empty_file_;
  Parity parity_;
  LocalFiles local_files_;
  Network network_;
  bool has_any_failed_ = false;
};

}  // namespace blobcheck::repair
