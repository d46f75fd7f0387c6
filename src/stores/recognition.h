#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/directory.h"
#include "stores/kind.h"

// Which known store a directory is, holds or lies in. `kind` is empty unless the user named one.
// Whatever takes a StopCondition throws Stopped once that is overdue.
namespace blobcheck::stores {

struct Recognised {
  Path root;
  const StoreKind* kind = nullptr;

  [[nodiscard]] Inventory read(const ReadContext& reading) const;
  // Whether the path is, or lies in, one of the directories whose files only look like blobs.
  [[nodiscard]] bool is_lookalike(const StorePath& path) const;
};

// Whether the name is the pattern, or starts as one that ends in "*" does.
bool name_matches(std::string_view name, std::string_view pattern);

// The store that this directory is, and then those that it holds under their usual names.
std::vector<Recognised> recognise(const Path& directory, const std::string& kind,
                                  const StopCondition& stop);
// The store whose root is this very directory. Its listing, if given, rules most kinds out at no
// cost.
std::optional<Recognised> store_at(const Path& directory, const StopCondition& stop,
                                   const std::vector<platform::Entry>* listing = nullptr);
// The store that this directory is, or is a part of. Its root has no symlink in it.
std::optional<Recognised> store_around(const Path& directory, const StopCondition& stop);

// A store that lacks its kind's markers, but has blobs where that kind keeps them.
std::optional<Recognised> unmarked_store_at(const Path& directory, const std::string& kind,
                                            const StopCondition& stop);

}  // namespace blobcheck::stores
