#pragma once

#include <functional>
#include <optional>
#include <string>

#include "model/inventory.h"

// Any folder of files that are named by their SHA-256, at any depth.
namespace blobcheck::stores::generic {

// For <hex>, sha256-<hex>, sha256:<hex> and <xx>/<rest of hex>, in any folder.
std::optional<Digest> digest_in_path(std::string_view path);

// Does not enter the folders, given by their whole paths, for which `is_foreign` answers true.
Inventory read(const std::string& root, const std::function<bool(const std::string&)>& is_foreign);

}  // namespace blobcheck::stores::generic
