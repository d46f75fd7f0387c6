#include <set>

#include "stores/huggingface/readers.h"
#include "stores/model_files.h"

namespace blobcheck::stores::huggingface {

std::vector<StorePath> companions_among(const KnownFiles& files) {
  std::set<StorePath> with_weights;
  std::set<StorePath> pipelines;
  for (const auto& [path, digest] : files) {
    if (const std::string_view name = path.split_at_name().second; is_named_as_weights(name)) {
      with_weights.insert(path.parent());
    } else if (name == kPipelineIndex) {
      pipelines.insert(path.parent());
      with_weights.insert(path.parent());
    }
  }
  std::vector<StorePath> companions;
  for (const auto& [path, digest] : files) {
    if (!with_weights.empty() && is_named_as_companion(path.split_at_name().second) &&
        (with_weights.contains(path.parent()) || pipelines.contains(path.parent().parent()))) {
      companions.push_back(path);
    }
  }
  return companions;
}

void mark_as_companions(Builder& builder, const std::vector<StorePath>& paths) {
  std::set<StorePath> without_digest;
  for (const StorePath& path : paths) {
    if (Blob* const blob = builder.find_blob(path); blob == nullptr) {
      without_digest.insert(path);
    } else if (!blob->format) {
      blob->format = ModelFormat::companion;
    }
  }
  if (without_digest.empty()) {
    return;
  }
  for (UndigestedFile& file : builder.inventory().undigested) {
    if (without_digest.contains(file.path) && begins_as_bad_companion(builder, file.path)) {
      file.format = ModelFormat::companion;
    }
  }
}

}  // namespace blobcheck::stores::huggingface
