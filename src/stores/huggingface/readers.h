#pragma once

#include <string>
#include <vector>

#include "stores/builder.h"
#include "stores/huggingface/hub.h"
#include "stores/sets.h"

namespace blobcheck::stores::huggingface {

// Adds one repo of a cache: its refs, its snapshots and its blobs.
void read_repo(Builder& builder, const Hub& hub, const Repo& repo);

// What file managers and editors leave, and no download would be called.
bool is_junk(std::string_view name);

// Adds a repo's refs as revisions, and reports each that hf cannot use. `snapshots` are the commits
// that have one.
void read_refs(Builder& builder, const Repo& repo, const std::vector<std::string>& snapshots);

bool is_hub_cache(const Path& directory, const StopCondition& stop);
bool is_local_dir(const Path& directory);

// Such a directory records each file's commit and ETag, but not the repo that it came from.
void read_local_dir(Builder& builder);

// Adds every repo of a cache, and its shared blobs.
void read_cache(Builder& builder);

// Those of a download's files that are configurations or tokenizers beside weights.
std::vector<StorePath> companions_among(const KnownFiles& files);
// The paths are those of blobs or undigested files that the builder has.
void mark_as_companions(Builder& builder, const std::vector<StorePath>& paths);

}  // namespace blobcheck::stores::huggingface
