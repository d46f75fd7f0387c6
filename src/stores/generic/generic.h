#pragma once

#include <optional>
#include <string>
#include <vector>

#include "domain/inventory.h"
#include "stores/recognition.h"

// Any folder of files that are named by their SHA-256, at any depth.
namespace blobcheck::stores::generic {

// For <hex>, sha256-<hex>, sha256:<hex> and <xx>/<rest of hex>, in any folder.
std::optional<Digest> digest_in_path(std::string_view path);

// What a reading leaves to others, by whole paths.
struct LeftOut {
  std::vector<Recognised> stores;  // Known ones, which it does not enter.
  std::vector<std::string> links;  // To folders.
};

Inventory read(const std::string& root, LeftOut& left_out);

}  // namespace blobcheck::stores::generic
