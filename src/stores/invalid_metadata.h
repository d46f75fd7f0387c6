#pragma once

#include "domain/failure.h"

namespace blobcheck::stores {

// Says why a file of metadata cannot be used.
class InvalidMetadata : public Failure {
 public:
  using Failure::Failure;
};

}  // namespace blobcheck::stores
