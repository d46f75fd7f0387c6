#pragma once

#include <functional>
#include <optional>
#include "base/stop_condition.h"
#include "domain/inventory.h"
#include "platform/directory.h"
#include "repair/store_lock.h"
#include "state/file_records.h"

namespace blobcheck::repair {

// Writes the file records, which tell an edit from corruption, and the checksum lists that must
// change in step with them. All of it throws Failure.

// These replace what the path had, but for a plain file's records of other digests. A provenance
// stays with its digest until another is given.
void set_record(state::FileRecords& records, const StorePath& path, state::FileRecord::Role role,
                const Digest& digest, const FileIdentity& file,
                const std::optional<Provenance>& provenance = std::nullopt);
void set_record(state::FileRecords& records, const Blob& plain_blob, const FileIdentity& file);

// Likewise, for each of the fresh ones.
void merge_records(const state::FileRecords& fresh, state::FileRecords& records);

// Waits until a write to a file with this mtime would give it another.
void wait_for_later_mtime(std::int64_t mtime_ns, const StopCondition& stop);

Path file_records_path(const Inventory& store, const StorePath& parent);
// The records in `file` after `change`, marked as this store's. Nothing if it changes none.
std::optional<state::FileRecords> changed_file_records(
    const Inventory& store, const Path& file,
    const std::function<void(state::FileRecords&)>& change);
// Whether they were made on this machine, for the directory that is now the store.
bool are_records_of(const Path& root, const state::FileRecords& records);

// They name files, so they are as private as the directories of those.
void write_file_records(const platform::Directory& directory, const Inventory& store,
                        const state::FileRecords& records);

// Opens the store's own .blobcheck/ below `parent`, and makes it if it is absent.
platform::Directory file_records_directory(const Inventory& store, const StorePath& parent);

// Adds to those in the store's own .blobcheck/ below `parent`, for a caller that has the lock.
void update_file_records(const Inventory& store, const StorePath& parent, const StopCondition& stop,
                         const state::FileRecords& fresh);

// Throws what `replace_list` would for lack of permission, before hours of hashing.
void require_writable(const Inventory& store, const StorePath& list);

// Atomically, and only if the list still holds `before`, or is still absent. `learned`
// is added to the file records beside it.
void replace_list(const Inventory& store, const StorePath& list, std::string_view before,
                  std::string_view after, const StopCondition& stop,
                  const state::FileRecords& learned, std::shared_ptr<LockShare> lock_share = {});

}  // namespace blobcheck::repair
