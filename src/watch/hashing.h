#pragma once

// Syncing and hashing blobs, once nobody writes to them. Nothing else gives a watch a verdict.

#include <optional>
#include <vector>

#include "domain/inventory.h"
#include "watch/tasks.h"

namespace blobcheck::watch {

struct HashRequest {
  Blob blob;
  FileHistory history;
  std::optional<HashResult> earlier;
};

struct HashResponse {
  std::optional<platform::FileInfo> file;
  std::optional<HashResult> result;
  bool is_new = false;  // Or else it is the earlier result.
  // Without a result, one of these says why.
  Moment not_before = kLongAgo;
  bool needs_own_task = false;
};

struct HashResponses {
  std::vector<HashResponse> each;  // One for each request.
  std::string warning;
};

// In a batch, a large blob is only looked up among the stamps.
HashResponses hash_blobs(Resources& resources, const Path& root,
                         const std::vector<HashRequest>& requests, bool is_batch);
// The same, with other settings, threads or disk than the watch's own.
HashResponses hash_blobs_with(const engine::Context& context, Resources& resources,
                              const Path& root, const std::vector<HashRequest>& requests,
                              bool is_batch);

// For a file that the loop does not follow, so that its own times must decide.
WriteActivity write_activity_of(Resources& resources, const Path& path, LastWrite last_write,
                                bool is_awaited = false);
// Whether it has a writer, or has not been quiet for long enough.
bool is_unfinished(Resources& resources, const Path& path, const RecentActivity& recent);
Finding as_being_written(const Finding& finding);

// It stops at the first other byte. False for a file that is empty or cannot be read.
bool holds_only_zeros(const Path& path, const StopCondition& stop);

// For files that have no digest. Returns those that are on the disk now.
std::vector<StorePath> sync_finished_files(const Path& root, const std::vector<StorePath>& paths);

}  // namespace blobcheck::watch
