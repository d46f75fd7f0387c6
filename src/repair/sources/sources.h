#pragma once

#include "domain/report.h"
#include "repair/options.h"
#include "repair/sources/empty_file.h"
#include "repair/sources/local_files.h"
#include "repair/sources/network.h"

namespace blobcheck::repair {

// All the sources for one store, with what they learn from one blob to the next.
class Sources {
 public:
  Sources(const RepairOptions& options, engine::Engine& engine);
  Sources(const Sources&) = delete;
  Sources& operator=(const Sources&) = delete;

  // Throws net::SourceFailed if there is none.
  std::unique_ptr<Offer> cheapest_offer(const WantedBlob& wanted);

  // Where the digest of a file could be asked for. Throws net::SourceFailed if that is ruled out.
  [[nodiscard]] net::Address origin_of(const Inventory& store, const Blob& file,
                                       const stores::OwnerRules& rules) const;
  Network& network() { return network_; }

  // Tells what was fetched and what was passed over.
  void add_to(StoreReport& report, bool has_any_failed) const;

 private:
  const RepairOptions& options_;
  SourceOpener opener_;
  EmptyFile empty_file_;
  LocalFiles local_files_;
  Network network_;
  std::vector<Source*> cheapest_first_;
};

}  // namespace blobcheck::repair
