#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/folder.h"
#include "stores/kind.h"

// Which known store a folder is, holds or lies in. `kind` is empty unless the user named one.
namespace blobcheck::stores {

struct Recognised {
  std::string root;
  const StoreKind* kind = nullptr;
};

// Whether the path lies in one of the store's folders whose files only look like blobs.
bool is_lookalike(const Recognised& store, const std::string& path);

// Whether the name is the pattern, or starts as one that ends in "*" does.
bool name_matches(std::string_view name, std::string_view pattern);

// The store that this folder is, and then those that it holds under their usual names.
std::vector<Recognised> recognise(const std::string& folder, const std::string& kind);
// The store whose root is this very folder. Its listing, if given, rules most kinds out at no cost.
std::optional<Recognised> store_at(const std::string& folder,
                                   const std::vector<platform::Entry>* listing = nullptr);
// The store that this folder is, or is a part of.
std::optional<Recognised> store_around(const std::string& folder);

// A store that lacks its kind's markers, but has blobs where that kind keeps them.
std::optional<Recognised> unmarked_store_at(const std::string& folder, const std::string& kind);

}  // namespace blobcheck::stores
