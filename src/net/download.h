#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "net/remote.h"
#include "engine/settings.h"

namespace blobcheck::net {

// Parts of one blob from one address. It goes on after a dropped connection, tries a bounded number
// of times, and takes no byte past the blob's size. Throws SourceFailed or Interrupted.
class Download {
 public:
  using Sink = std::function<void(std::span<const std::byte> bytes, std::uint64_t offset)>;

  // Every byte of a blob that arrives is added to `bytes_fetched`.
  Download(Remote& remote, const Address& address, const engine::Context& context,
           std::uint64_t& bytes_fetched)
      : remote_(remote), address_(address), context_(context), bytes_fetched_(bytes_fetched) {}

  // For a blob whose size nothing declares.
  std::uint64_t ask_size();
  // `ranges` are sorted and apart. `sink` gets exactly those bytes, in order.
  void fetch(const Ranges& ranges, std::uint64_t size, const Sink& sink);

 private:
  // Calls `attempt` until it answers true. `progress` may grow meanwhile, which renews patience.
  void persist(const std::function<bool(HttpHead&)>& attempt, const std::uint64_t& progress);

  Remote& remote_;
  const Address& address_;
  const engine::Context& context_;
  std::uint64_t& bytes_fetched_;
};

}  // namespace blobcheck::net
