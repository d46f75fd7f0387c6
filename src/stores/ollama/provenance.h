#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "stores/ollama/layout.h"

namespace blobcheck::stores::ollama {

// Finds the models that were created or copied in this store, whose names no registry should be
// sent. Ollama records no such thing, so this goes by traces, and in doubt takes a model for
// created.
class Provenance {
 public:
  Provenance(Path root, const std::vector<Tag>& tags);

  void add_tag(const Tag& tag, std::string_view manifest, std::shared_ptr<Recovery> recovery);
  // What the layers of one of the tag's manifests have as `from`.
  void add_sources(const Tag& tag, const std::set<std::string>& sources);

  // Sets Origin::is_created_here, and the advice to create such a model again. Throws Stopped.
  void mark_created_models(const StopCondition& stop);

 private:
  [[nodiscard]] bool is_local_source(const Tag& tag, const std::string& source) const;
  void find_copies(const std::vector<const Tag*>& equals, const StopCondition& stop);

  const Path root_;
  const Path real_root_;
  std::set<std::string> model_keys_;
  std::map<std::size_t, std::vector<const Tag*>> tags_by_content_;
  std::vector<std::pair<const Tag*, std::shared_ptr<Recovery>>> recoveries_;
  std::set<std::string> created_;  // By Tag::model.
};

}  // namespace blobcheck::stores::ollama
