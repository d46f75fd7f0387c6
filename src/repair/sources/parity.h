#pragma once

#include <optional>

#include "domain/messages/healing.h"
#include "repair/sources/foreign_files.h"
#include "repair/sources/network.h"
#include "repair/sources/source.h"

namespace blobcheck::repair {

// Rebuilds the wrong slices of a blob from the parity that `protect` kept. Where those are too
// many, other damaged copies and the network give just enough of them.
class Parity final : public Source {
 public:
  Parity(ForeignFiles& foreign, SourceOpener& opener, engine::Engine& engine)
      : foreign_(foreign), opener_(opener), engine_(engine) {}

  // Null rules the network out.
  void use(Network* network) { network_ = network; }
  std::unique_ptr<Offer> offer(const WantedBlob& wanted) override;
  // Why the last `offer` gave none, if that blob has parity.
  [[nodiscard]] const std::optional<about_healing::BeyondParity>& shortfall() const {
    return shortfall_;
  }

 private:
  std::unique_ptr<Offer> offer_with(const Path& parity_file, const WantedBlob& wanted);

  ForeignFiles& foreign_;
  SourceOpener& opener_;
  engine::Engine& engine_;
  Network* network_ = nullptr;
  std::optional<about_healing::BeyondParity> shortfall_;
};

}  // namespace blobcheck::repair
