#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/inventory.h"

namespace blobcheck::stores {

// One kind of store. To add one, write its reader and list it in kind.cpp.
struct StoreKind {
  std::string name;
  // The root of the store of this kind that a user means by this folder, if there is one.
  std::function<std::optional<std::string>(const std::string& folder)> locate;
  std::function<Inventory(const std::string& root)> read;
  // Where its owner keeps it, most likely first. May be unset.
  std::function<std::vector<std::string>()> default_places;
  // Its folders whose files only look like blobs, and so must not be read as a generic store.
  std::vector<std::string> lookalikes;
  // Whether blobs lie where this kind keeps them, for a user who names the kind. May be unset.
  std::function<bool(const std::string& folder)> has_blobs;
};

// The first that recognises a folder takes it.
const std::vector<StoreKind>& known_kinds();

}  // namespace blobcheck::stores
