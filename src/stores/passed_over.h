#pragma once

#include <set>
#include <string>
#include <vector>

#include "domain/inventory.h"
#include "stores/search.h"

namespace blobcheck::stores {

// Turns sightings into `not-checked` notices, unless the run covers them or has named them.
class PassedOver {
 public:
  // For a folder that the run reads, as a store or as a generic folder. False if it is known.
  bool cover(const std::string& root);

  // Those that are not covered, and that no earlier call has given.
  std::vector<Sighting> take_new(std::vector<Sighting> sightings);

 private:
  [[nodiscard]] bool is_covered(const Sighting& sighting, const std::string& resolved) const;

  std::set<std::string> covered_;
  std::set<std::pair<Sighting::What, std::string>> named_;
};

void note_passed_over(Inventory& inventory, const std::vector<Sighting>& sightings);

}  // namespace blobcheck::stores
