#pragma once

#include <map>
#include <string>

#include "stores/builder.h"
#include "stores/manifest.h"

namespace blobcheck::stores::model_runner {

using ManifestsById = std::map<std::string, Manifest>;  // By the hex of their digests.

// The runner loads bundles/sha256/<id>/model/, which it fills with hard links to the blobs once and
// never checks. A file there that is such a link becomes its blob's `loaded_as`, and one that is
// not becomes a blob of its own. The models' uses must have been added before.
void read_bundles(Builder& builder, const ManifestsById& manifests);

}  // namespace blobcheck::stores::model_runner
