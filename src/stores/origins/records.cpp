#include "stores/origins/clues.h"

namespace blobcheck::stores::origins {

Clue clue_of_records(const Inventory& /*inventory*/) {
  return [](const Sought& file) -> std::vector<Lead> {
    if (file.plain == nullptr || !file.plain->provenance) {
      return {};
    }
    return {Lead{*file.plain->provenance}};
  };
}

}  // namespace blobcheck::stores::origins
