#pragma once

#include <memory>

#include "stores/catalogue.h"
#include "watch/workshop.h"

namespace blobcheck::watch {

// Returns within a few seconds of the workshop's stop, even if a store hangs.
void run(const std::shared_ptr<Workshop>& workshop, const stores::Lookups& lookups,
         Listener& listener);

}  // namespace blobcheck::watch
