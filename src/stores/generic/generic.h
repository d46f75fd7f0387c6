#pragma once

#include <optional>
#include <string>

#include "model/inventory.h"

// Any folder of files that are named by their SHA-256, at any depth.
namespace blobcheck::stores::generic {

// For <hex>, sha256-<hex>, sha256:<hex> and <xx>/<rest of hex>, in any folder.
std::optional<Digest> digest_in_path(std::string_view path);

Inventory read(const std::string& root);

}  // namespace blobcheck::stores::generic
