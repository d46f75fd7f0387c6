#pragma once

#include <cstdint>

namespace blobcheck {

// Why a blob's origins did not give its bytes, as far as advice depends on it.
enum class SourceFailure : std::uint8_t {
  unreachable,       // Also an origin that is ruled out, or one that answers and is out of order.
  needs_plain_http,  // It answers, but not with TLS, and --insecure was not given.
  wants_login,
  lacks_blob,  // Also a blob that has no origin.
  has_bad_copy,
};

}  // namespace blobcheck
