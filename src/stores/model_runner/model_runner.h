#pragma once

#include <map>
#include <string>
#include <string_view>

#include "stores/builder.h"
#include "stores/manifest.h"

// Docker Model Runner: models.json names each model's manifest, and a bundle has what is loaded.
namespace blobcheck::stores::model_runner {

// The blobs and the manifests must have been added before.
void read_models(Builder& builder);

// Equal for the spellings that `docker model` takes for one tag or ID.
std::string model_key(std::string_view name);

using ManifestsById = std::map<std::string, Manifest>;  // By the hex of their digests.

// The runner loads bundles/sha256/<id>/model/, which it fills with hard links to the blobs once and
// never checks. A file there that is such a hard link becomes its blob's `loaded_as`, and one that
// is not becomes a blob of its own. The models' uses must have been added before.
void read_bundles(Builder& builder, const ManifestsById& manifests);

}  // namespace blobcheck::stores::model_runner
