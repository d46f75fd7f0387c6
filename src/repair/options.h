#pragma once

#include <string>
#include <vector>

#include "base/path.h"
#include "domain/message.h"
#include "net/policy.h"

namespace blobcheck::repair {

struct RepairOptions {
  std::vector<Path> from;
  bool offline = false;
  bool dry_run = false;
  net::NetworkPolicy network;
};

// A quarantine record stores its finding's sentence, which only report/ can make.
using Wording = std::string (*)(const Message&);

}  // namespace blobcheck::repair
