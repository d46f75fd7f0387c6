#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "repair/sources/network.h"
#include "repair/sources/patch.h"

namespace blobcheck::repair {

// False for a size that only the damaged file suggests.
bool is_worth_a_download(const WantedBlob& wanted);

// Fetches as little of one blob as makes it intact.
class BlobDownload {
 public:
  BlobDownload(Network& network, const WantedBlob& wanted)
      : network_(network), wanted_(wanted), planner_(network.planner_for(wanted)) {}

  // These are Offer's, for one server.
  std::string describe(const std::string& server);
  std::string supply(const net::Address& address, Draft& copy,
                     std::optional<std::uint64_t> offered_size = std::nullopt);

 private:
  bool fetch_until_intact(net::Download& download, Draft& copy, const Patch& patch,
                          std::uint64_t size) const;

  Network& network_;
  const WantedBlob& wanted_;
  PatchPlanner planner_;
};

}  // namespace blobcheck::repair
