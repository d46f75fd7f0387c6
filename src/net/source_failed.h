#pragma once

#include <string>
#include <utility>
#include <vector>

#include "domain/failure.h"
#include "domain/source_failure.h"

namespace blobcheck::net {

// Says why one source did not give the bytes. Another may.
class SourceFailed : public Failure {
 public:
  // Each origin as it is shown, and its failure.
  using Attempts = std::vector<std::pair<std::string, SourceFailed>>;

  // For a fact of domain/messages/, which implies its setback.
  explicit SourceFailed(Message fact);
  SourceFailed(Message message, SourceFailure setback)
      : Failure(std::move(message)), setback_(setback) {}

  // Its setback is the first that any has of: needs_plain_http, wants_login, has_bad_copy,
  // unreachable, lacks_blob.
  static SourceFailed at_every_origin(const Attempts& attempts);

  [[nodiscard]] SourceFailure setback() const { return setback_; }

 private:
  SourceFailure setback_;
};

}  // namespace blobcheck::net
