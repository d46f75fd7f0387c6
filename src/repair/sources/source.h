#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "repair/draft.h"

// Every repair asks the sources for an offer. A dry run then has it described, and a real one has
// it supplied. No source is trusted: only the digest accepts what it gave.
//
// All of these throw net::SourceFailed if the fault is the source's, and else Failure or Stopped.
namespace blobcheck::repair {

// One source's way to one blob's bytes. It must not outlive the source or the WantedBlob.
class Offer {
 public:
  virtual ~Offer() = default;
  // What `supply` would do. Writes nothing, and opens no connection.
  virtual std::string describe() = 0;
  // Fills the copy, and says how.
  virtual std::string supply(Draft& copy) = 0;
  // If so, the store is not locked during `supply`.
  [[nodiscard]] virtual bool may_wait_for_server() const { return true; }
};

// What the sources that were asked so far have learned of one blob.
struct SourceNotes {
  std::string beyond_parity;  // Set if the blob has parity, and too much damage for that alone.
};

class Source {
 public:
  virtual ~Source() = default;
  // Null if it has nothing for this blob. Writes nothing, and opens no connection.
  virtual std::unique_ptr<Offer> offer(const WantedBlob& wanted, SourceNotes& notes) = 0;
  // If so, it is asked again for each size that the blob may have.
  [[nodiscard]] virtual bool depends_on_size() const { return true; }
};

// Gives any parts of a blob. Parity takes from these what it cannot rebuild.
class RangeSource {
 public:
  virtual ~RangeSource() = default;
  [[nodiscard]] virtual std::string_view name() const = 0;
  // Opens no connection.
  [[nodiscard]] virtual bool may_have(const WantedBlob& wanted) const = 0;
  // `size` is that of the whole blob.
  virtual void fetch(const WantedBlob& wanted, const Ranges& ranges, std::uint64_t size,
                     Draft& copy) = 0;
};

}  // namespace blobcheck::repair
