#pragma once

#include <vector>

#include "stores/kind.h"

namespace blobcheck::stores::table {

// One for each row of rows.cpp.
std::vector<StoreKind> kinds();

}  // namespace blobcheck::stores::table
