#include "stores/kind.h"

#include <algorithm>

#include "platform/paths.h"
#include "stores/huggingface/huggingface.h"
#include "stores/oci/oci.h"
#include "stores/ollama/ollama.h"
#include "stores/registry/registry.h"
#include "stores/table/table.h"

namespace blobcheck::stores {

const std::vector<StoreKind>& known_kinds() {
  static const std::vector<StoreKind> kinds = [] {
    // Docker Model Runner's row must come before Ollama, which has the same two folders.
    std::vector<StoreKind> all{oci::kind()};
    const std::vector<StoreKind> rows = table::kinds();
    all.insert(all.end(), rows.begin(), rows.end());
    all.insert(all.end(), {ollama::kind(), huggingface::kind(), registry::kind()});
    return all;
  }();
  return kinds;
}

Places places_of(std::string_view kind) {
  for (const StoreKind& known : known_kinds()) {
    if (known.name == kind) {
      Places places = known.places();
      for (auto* const list : {&places.defaults, &places.others}) {
        std::transform(list->begin(), list->end(), list->begin(), platform::absolute_path);
      }
      return places;
    }
  }
  return {};
}

}  // namespace blobcheck::stores
