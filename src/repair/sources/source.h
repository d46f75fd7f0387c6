#pragma once

#include <memory>

#include "repair/draft.h"
#include "repair/wanted_blob.h"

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
  virtual Message describe() = 0;
  // Fills the copy, and tells how.
  virtual Message supply(Draft& copy) = 0;
  // If so, the store is not locked during `supply`.
  [[nodiscard]] virtual bool may_wait_for_server() const { return true; }
};

class Source {
 public:
  virtual ~Source() = default;

  // Null if it has nothing for this blob. Writes nothing, and opens no connection.
  virtual std::unique_ptr<Offer> offer(const WantedBlob& wanted) = 0;
};

}  // namespace blobcheck::repair
