#pragma once

#include <memory>

#include "stores/catalogue.h"
#include "watch/resources.h"

namespace blobcheck::watch {

// Returns within a few seconds of a stop, even if a store hangs.
void run(const std::shared_ptr<Resources>& resources, const stores::Lookups& lookups,
         Listener& listener);

}  // namespace blobcheck::watch
