#pragma once

#include <cstdint>

#include "net/remote.h"
#include "repair/sources/source.h"
#include "repair/sources/source_opener.h"

namespace blobcheck::repair {

// Fetches what is damaged of a blob from where the blob came from.
class Network final : public Source {
 public:
  Network(const net::NetworkPolicy& policy, SourceOpener& opener, engine::Engine& engine)
      : opener_(opener), engine_(engine), remote_(policy, engine.context().stop) {}

  // Throws net::SourceFailed if a variable of the user's rules out every origin.
  std::unique_ptr<Offer> offer(const WantedBlob& wanted) override;

  // What the origin of a file says that its digest is. Throws net::SourceFailed or Stopped.
  Digest ask_digest(const net::Address& address, const stores::OwnerRules& rules);

  static bool has_origin(const WantedBlob& wanted);
  // Just these parts of a blob of that size, from the first origin that gives them.
  void fetch(const WantedBlob& wanted, const Ranges& ranges, std::uint64_t size, Draft& copy);

  [[nodiscard]] std::uint64_t bytes_fetched() const { return bytes_fetched_; }

 private:
  class DownloadOffer;

  SourceOpener& opener_;
  engine::Engine& engine_;
  net::Remote remote_;
  std::uint64_t bytes_fetched_ = 0;
};

}  // namespace blobcheck::repair
