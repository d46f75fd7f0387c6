#pragma once

#include <string>
#include <vector>

#include "stores/builder.h"
#include "stores/huggingface/hub.h"

namespace blobcheck::stores::huggingface {

// Adds a repo's refs as revisions, and names each that hf cannot use. `snapshots` are the commits
// that have one.
void read_refs(Builder& builder, const Repo& repo, const std::vector<std::string>& snapshots);

}  // namespace blobcheck::stores::huggingface
