#include "repair/protection/retention.h"

#include "platform/file_info.h"
#include "repair/protection/layout.h"
#include "state/checkpoints.h"

namespace blobcheck::repair {

using state::FileRecord;

Retention::Retention(const Inventory& store) : store_(store) {
  for (const Blob& blob : store.blobs) {
    keep(blob.digest);
    blobs_.insert(blob.path);
    has_unreferenced_blob_ |= store.prunes_unreferenced_blobs && blob.uses.empty();
  }
  has_only_listed_files_ =
      !store.blobs.empty() && std::ranges::all_of(store.blobs, &Blob::is_listed);
  for (const MetadataFile& file : store.metadata) {
    keep_copies_of(file.path);
  }
}

void Retention::keep(const Digest& digest) {
  names_.insert(
      {name_of_copy(digest), name_of_parity(digest), state::name_of_kept_checkpoints(digest)});
}

void Retention::keep_copies_of(const StorePath& metadata) {
  names_.insert({name_of_manifest_copy(metadata), name_of_previous_copy(metadata)});
}

bool Retention::needs(const std::string& name) const {
  if (names_.contains(name)) {
    return true;
  }
  // A manifest that was removed on purpose takes its blobs with it.
  if (is_manifest_copy_name(name)) {
    return has_unreferenced_blob_;
  }
  // Nothing says whose it is, so its file may have lost its line.
  return has_only_listed_files_ && !name.ends_with(kProtectionDraftSuffix) &&
         !recorded_digests_.contains(name.substr(0, name.find('.')));
}

bool Retention::needs(const StorePath& path, const FileRecord& record) const {
  if (record.role == FileRecord::Role::metadata) {
    return needs(name_of_manifest_copy(path));
  }
  return blobs_.contains(path) || !platform::is_absent(store_.path_to(path));
}

void Retention::keep_for(const state::FileRecords& records) {
  bool has_lost_one = false;
  for (const auto& [path, record] : records.files) {
    recorded_digests_.insert(record.digest.file_name());
    if (record.role == FileRecord::Role::metadata || blobs_.contains(path) ||
        !needs(path, record)) {
      continue;
    }
    if (!names_.contains(name_of_copy(record.digest))) {
      keep(record.digest);
      unlisted_.insert(path);
      has_lost_one = true;
    }
  }
  // The list or the tree that listed it may have vanished too.
  for (const auto& [path, record] : records.files) {
    if (has_lost_one && record.role == FileRecord::Role::metadata) {
      keep_copies_of(path);
    }
  }
}

std::multimap<StorePath, const Blob*> blobs_by_revision(const Inventory& store) {
  std::map<std::pair<std::string_view, std::string_view>, StorePath> directories;
  for (const Model& model : store.models) {
    for (const Revision& revision : model.revisions) {
      if (!revision.commit.empty() && revision.name == revision.commit) {
        directories.try_emplace({model.name, revision.commit}, revision.paths.front());
      }
    }
  }
  std::multimap<StorePath, const Blob*> blobs;
  for (const Blob& blob : store.blobs) {
    for (const Use& use : blob.uses) {
      const Referrer& referrer = store.referrers[use.referrer];
      const auto directory = referrer.file
                                 ? directories.find({referrer.model, referrer.file->revision})
                                 : directories.end();
      if (directory != directories.end()) {
        blobs.emplace(directory->second, &blob);
      }
    }
  }
  return blobs;
}

}  // namespace blobcheck::repair
