#pragma once

#include "domain/failure.h"
#include "domain/source_setback.h"

namespace blobcheck::net {

// Says why one source did not give the bytes. Another may.
class SourceFailed : public Failure {
 public:
  using Failure::Failure;

  // Of several origins' setbacks, the first of: wants_login, has_bad_copy, unreachable, lacks_blob.
  [[nodiscard]] SourceSetback setback() const;
};

}  // namespace blobcheck::net
