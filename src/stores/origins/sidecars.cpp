#include <algorithm>
#include <set>

#include "stores/files/sidecars/sidecars.h"
#include "stores/origins/clues.h"

namespace blobcheck::stores::origins {
namespace {

std::string without_ending(const StorePath& path) {
  return path.text().substr(0, path.text().rfind('.'));
}

std::set<std::string> stems_of_several_models(const Inventory& inventory) {
  std::set<std::string> seen;
  std::set<std::string> shared;
  const auto add = [&](const auto& file) {
    if (format_promised_by(file.path.name()) && !seen.insert(without_ending(file.path)).second) {
      shared.insert(without_ending(file.path));
    }
  };
  std::ranges::for_each(inventory.blobs, add);
  std::ranges::for_each(inventory.undigested, add);
  return shared;
}

}  // namespace

Clue clue_of_sidecars(const Inventory& inventory) {
  return [shared = stems_of_several_models(inventory)](const Sought& file) {
    std::vector<Lead> leads;
    // A preview or a configuration has its model's stem, and not its origin.
    if (format_promised_by(file.path.name())) {
      for (Provenance& where : files::sidecars::origins_beside(
               file.as_given, shared.contains(without_ending(file.path)))) {
        leads.push_back({std::move(where)});
      }
    }
    return leads;
  };
}

}  // namespace blobcheck::stores::origins
