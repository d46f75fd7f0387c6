#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stores/kind.h"

// Which known store a folder is, holds or lies in. `kind` is empty unless the user named one.
namespace blobcheck::stores {

struct Recognised {
  std::string root;
  const StoreKind* kind = nullptr;
};

// Whether the path lies in one of the store's folders whose files only look like blobs.
bool is_lookalike(const Recognised& store, const std::string& path);

// The store that this folder is, and those that it holds under their usual names.
std::vector<Recognised> recognise(const std::string& folder, const std::string& kind);

// The store whose root is this very folder.
std::optional<Recognised> store_at(const std::string& folder);

// The store that this folder is, or is a part of.
std::optional<Recognised> store_around(const std::string& folder);

// A store that lacks its kind's markers, but has blobs where that kind keeps them.
std::optional<Recognised> unmarked_store_at(const std::string& folder, const std::string& kind);

}  // namespace blobcheck::stores
