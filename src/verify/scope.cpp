#include "verify/scope.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace blobcheck::verify {

std::string Scope::name() const {
  return join(models, " ") + (shard ? fmt::format(" {}/{}", shard->index, shard->count) : "");
}

bool has_model(const stores::Store& store, const Inventory& inventory,
               const std::string& typed_name) {
  const std::string key = store.rules.model_key(typed_name);
  return std::any_of(inventory.models.begin(), inventory.models.end(),
                     [&](const Model& model) { return model.key == key; });
}

void narrow_to_models(const stores::Store& store, Inventory& inventory,
                      const std::vector<std::string>& typed_names) {
  if (typed_names.empty()) {
    return;
  }
  std::set<std::string> keys;
  bool has_all = true;
  for (const std::string& name : typed_names) {
    keys.insert(store.rules.model_key(name));
    has_all = has_all && has_model(store, inventory, name);
  }
  std::erase_if(inventory.models, [&](const Model& model) { return !keys.contains(model.key); });
  std::set<std::string> names;
  for (const Model& model : inventory.models) {
    names.insert(model.name);
  }
  const auto is_asked_for = [&](const std::string& name) { return names.contains(name); };

  std::erase_if(inventory.blobs, [&](const Blob& blob) {
    return std::none_of(blob.uses.begin(), blob.uses.end(), [&](const Use& use) {
      return is_asked_for(inventory.referrers[use.referrer].model);
    });
  });
  std::erase_if(inventory.findings, [&](const Finding& finding) {
    // A model that was not found may lie behind whatever could not be read.
    const bool may_hide_one = !has_all && inventory.may_hide_a_model(finding);
    return !may_hide_one &&
           std::none_of(finding.models.begin(), finding.models.end(), is_asked_for);
  });
}

}  // namespace blobcheck::verify
