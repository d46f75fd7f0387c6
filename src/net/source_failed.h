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

  SourceFailed(std::string message, SourceFailure cause)
      : Failure(std::move(message)), cause_(cause) {}

  // Its cause is the one that the user can do most about. In that order: needs_plain_http,
  // wants_login, has_bad_copy, unreachable, lacks_blob.
  static SourceFailed at_every_origin(const Attempts& attempts);
  // A web page is a portal that stands in the way, and anything else a bad copy.
  static SourceFailed wrong_size(std::uint64_t offered, std::uint64_t expected, bool is_web_page);

  [[nodiscard]] SourceFailure cause() const { return cause_; }

 private:
  SourceFailure cause_;
};

}  // namespace blobcheck::net
