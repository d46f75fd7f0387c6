#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "net/download.h"
#include "repair/sources/source.h"
#include "repair/sources/source_opener.h"

namespace blobcheck::repair {

// Fetches what is damaged of a blob from where the blob came from.
class Network final : public Source {
 public:
  Network(net::NetworkPolicy policy, SourceOpener& opener, engine::Engine& engine)
      : policy_(std::move(policy)), opener_(opener), engine_(engine) {}

  // Throws net::SourceFailed if a variable of the user's rules out every origin.
  std::unique_ptr<Offer> offer(const WantedBlob& wanted) override;

  // What the origin of a file says that its digest is. Throws net::SourceFailed or Stopped.
  Digest ask_digest(const net::Address& address, const stores::ApplicationRules& rules);

  [[nodiscard]] bool has_origin(const WantedBlob& wanted) const;
  // Just these parts of a blob of that size, from the first origin that gives them.
  void fetch(const WantedBlob& wanted, const Ranges& ranges, std::uint64_t size, Draft& copy);

  [[nodiscard]] std::uint64_t bytes_fetched() const { return bytes_fetched_; }

 private:
  class DownloadOffer;

  [[nodiscard]] std::vector<net::Address> addresses_of(const WantedBlob& wanted) const;
  net::Download download_from(const net::Address& address, const stores::ApplicationRules& rules);

  net::NetworkPolicy policy_;
  SourceOpener& opener_;
  engine::Engine& engine_;
  std::optional<net::Remote> remote_;
  std::uint64_t bytes_fetched_ = 0;
};

}  // namespace blobcheck::repair
