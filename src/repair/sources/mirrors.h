#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "net/mirror.h"
#include "repair/sources/network.h"

namespace blobcheck::repair {

// Fetches what is damaged of a blob from the URLs given with --from. What kind of server each is
// shows when it first has a blob, and it is asked in no other way after that.
class Mirrors final : public Source, public RangeSource {
 public:
  Mirrors(const std::vector<net::Mirror>& mirrors, Network& network);

  std::unique_ptr<Offer> offer(const WantedBlob& wanted, SourceNotes& notes) override;

  [[nodiscard]] std::string_view name() const override { return "the --from URL"; }
  [[nodiscard]] bool may_have(const WantedBlob& /*wanted*/) const override {
    return !servers_.empty();
  }
  void fetch(const WantedBlob& wanted, const Ranges& ranges, std::uint64_t size,
             Draft& copy) override;

  struct SmallFile {
    std::string shown;
    std::string bytes;
  };
  // What each has at this path in a copy of the store. Throws net::SourceFailed if none has
  // anything, and one may have been kept from answering.
  std::vector<SmallFile> copies_of(const StorePath& path, const stores::ApplicationRules& rules);

 private:
  class MirrorOffer;
  struct Server {
    net::Mirror mirror;
    std::optional<net::Mirror::Layout> layout;
    Digest served;  // The last blob that it had.
  };
  using Take = std::function<void(const net::Address&, std::uint64_t size)>;

  // Gives `take` each address that has a file of that size, while it throws net::SourceFailed.
  void try_addresses(const WantedBlob& wanted, std::optional<std::uint64_t> size, const Take& take);
  void try_server(Server& server, const WantedBlob& wanted, std::optional<std::uint64_t> size,
                  const Take& take);

  std::vector<Server> servers_;
  Network& network_;
};

}  // namespace blobcheck::repair
