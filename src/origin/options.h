#pragma once

#include <optional>

#include "domain/provenance.h"
#include "net/policy.h"

namespace blobcheck::origin {

struct Options {
  bool is_online = false;
  std::optional<Provenance> repo;  // Where the user says that the files came from.
  net::NetworkPolicy network;
};

}  // namespace blobcheck::origin
