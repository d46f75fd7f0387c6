#pragma once

#include "stores/builder.h"
#include "stores/huggingface/hub.h"

namespace blobcheck::stores::huggingface {

// Adds one repo of a cache: its refs, its snapshots and its blobs.
void read_repo(Builder& builder, const Hub& hub, const Repo& repo);

// What file managers and editors leave, and no download would be called.
bool is_litter(std::string_view name);

}  // namespace blobcheck::stores::huggingface
