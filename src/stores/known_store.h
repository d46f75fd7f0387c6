#pragma once

#include <set>
#include <string>

#include "stores/recognition.h"

namespace blobcheck::stores {

// It looks around below its own root, but not in the stores whose roots are `searched_apart`.
Store known_store(const Recognised& store, std::set<std::string> searched_apart = {});

}  // namespace blobcheck::stores
