#include "stores/kind.h"

#include <algorithm>

#include "stores/files/files.h"
#include "stores/huggingface/huggingface.h"
#include "stores/oci/oci.h"
#include "stores/ollama/ollama.h"
#include "stores/registry/registry.h"
#include "stores/table/table.h"

namespace blobcheck::stores {

const std::vector<StoreKind>& known_kinds() {
  static const std::vector<StoreKind> kinds = [] {
    // Docker Model Runner's row must come before Ollama, which has the same two directories.
    std::vector<StoreKind> all{oci::kind()};
    const std::vector<StoreKind> rows = table::kinds();
    all.insert(all.end(), rows.begin(), rows.end());
    all.insert(all.end(), {ollama::kind(), huggingface::kind(), registry::kind(), files::kind()});
    return all;
  }();
  return kinds;
}

const StoreKind* kind_named(std::string_view name) {
  const auto found = std::ranges::find(known_kinds(), name, &StoreKind::name);
  return found == known_kinds().end() ? nullptr : &*found;
}

}  // namespace blobcheck::stores
