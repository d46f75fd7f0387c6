#pragma once

#include <optional>
#include <stop_token>

#include "operations/runtime.h"

namespace blobcheck::cli {

// What `main` lends a command.
struct Session {
  std::stop_token stop;
  // The command makes it if it needs one, and `main` then sees whether work is stuck in it.
  std::optional<operations::Runtime> runtime;
};

}  // namespace blobcheck::cli
