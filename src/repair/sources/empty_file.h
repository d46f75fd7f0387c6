#pragma once

#include "repair/sources/source.h"

namespace blobcheck::repair {

// Has the one blob that takes no bytes.
class EmptyFile final : public Source {
 public:
  std::unique_ptr<Offer> offer(const WantedBlob& wanted) override;
};

}  // namespace blobcheck::repair
