#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "net/download.h"
#include "repair/sources/foreign_files.h"
#include "repair/sources/patch.h"
#include "repair/sources/source.h"

namespace blobcheck::repair {

// Fetches what is damaged of a blob from where the blob came from.
class Network final : public Source, public RangeSource {
 public:
  Network(net::NetworkPolicy policy, SourceOpener& opener, engine::Engine& engine)
      : policy_(std::move(policy)), opener_(opener), engine_(engine) {}

  // Throws net::SourceFailed if a variable of the user's rules out every origin.
  std::unique_ptr<Offer> offer(const WantedBlob& wanted, SourceNotes& notes) override;

  // What the origin of a file says that its digest is. Throws net::SourceFailed or Stopped.
  Digest ask_digest(const net::Address& address, const stores::ApplicationRules& rules);

  [[nodiscard]] bool may_have(const WantedBlob& wanted) const override;
  [[nodiscard]] std::string_view name() const override { return "its origin"; }
  // From the first origin that gives them.
  void fetch(const WantedBlob& wanted, const Ranges& ranges, std::uint64_t size,
             Draft& copy) override;

  [[nodiscard]] std::uint64_t bytes_fetched() const { return bytes_fetched_; }
  // Any other source that downloads shares the connections and the count.
  net::Download download_from(const net::Address& address, const stores::ApplicationRules& rules);
  [[nodiscard]] PatchPlanner planner_for(const WantedBlob& wanted) const {
    return {wanted, opener_, engine_};
  }

 private:
  [[nodiscard]] std::vector<net::Address> addresses_of(const WantedBlob& wanted) const;

  net::NetworkPolicy policy_;
  SourceOpener& opener_;
  engine::Engine& engine_;
  std::optional<net::Remote> remote_;
  std::uint64_t bytes_fetched_ = 0;
};

}  // namespace blobcheck::repair
