#include "repair/protection/recording.h"

#include "hash/sha256.h"
#include "repair/protection/places.h"
#include "repair/protection/record_files.h"

namespace blobcheck::repair {
namespace {

using RecordRole = state::FileRecord::Role;

}  // namespace

void wait_for_distinct_mtimes(const verify::Checker& checker) {
  const Inventory& store = checker.inventory();
  for (const MetadataFile& file : store.metadata) {
    wait_for_later_mtime(file.identity.mtime_ns, checker.context().stop);
  }
  for (std::size_t i = 0; i < store.blobs.size(); ++i) {
    if (const auto& outcome = checker.outcomes()[i]; outcome && store.blobs[i].plain) {
      wait_for_later_mtime(outcome->info.identity.mtime_ns, checker.context().stop);
    }
  }
}

void record_protected_files(const verify::Checker& checker,
                            const std::vector<MetadataFile>& manifests,
                            ProtectionDirectories& directories,
                            const std::optional<Retention>& retention) {
  const Inventory& store = checker.inventory();
  std::map<StorePath, state::FileRecords> fresh;
  std::map<StorePath, state::FileRecords> plain;
  for (const MetadataFile& file : manifests) {
    set_record(fresh[directories.holder_of(own_parent_of(store, file.path))], file.path,
               RecordRole::metadata, file.recorded_digest.value(), file.identity);
  }
  for (std::size_t i = 0; i < store.blobs.size(); ++i) {
    const Blob& blob = store.blobs[i];
    if (const auto& outcome = checker.outcomes()[i];
        blob.plain && outcome && outcome->is_intact()) {
      set_record(fresh[directories.holder_of(blob.quarantine_parent)], blob,
                 outcome->info.identity);
      set_record(plain[blob.quarantine_parent], blob, outcome->info.identity);
    }
  }
  for (const auto& [directory, blob] : blobs_by_revision(store)) {
    fresh[directories.holder_of(blob->quarantine_parent)].files.emplace(
        directory, state::FileRecord{RecordRole::revision, blob->digest});
  }
  for (const auto& [parent, records] : plain) {
    directories.record_in_store_too(parent, records);
  }
  for (const auto& of_parent : fresh) {
    directories.update_records(of_parent.first, [&](state::FileRecords& records) {
      merge_records(of_parent.second, records);
      std::erase_if(records.files, [&](const auto& entry) {
        return retention && !retention->needs(entry.first, entry.second);
      });
    });
  }
}

void record_repaired_files(StoreReport& report, const verify::Checker& checker,
                           const std::set<std::string>& written, StoreLock& lock, Wording wording) {
  const Inventory& store = checker.inventory();
  std::map<StorePath, state::FileRecords> fresh;
  for (std::size_t i = 0; !written.empty() && i < store.blobs.size(); ++i) {
    const Blob& blob = store.blobs[i];
    if (const auto& outcome = checker.outcomes()[i]; blob.plain && outcome &&
                                                     outcome->info.type == FileType::regular &&
                                                     written.contains(blob.path.text())) {
      set_record(fresh[blob.quarantine_parent], blob, outcome->info.identity);
    }
  }
  for (const MetadataFile& file : store.metadata) {
    if (const auto bytes =
            written.contains(file.path.text()) &&
                    (file.path.name() == kSealedListName || has_protection(store, file.path))
                ? platform::read_if_possible(store.path_to(file.path), kMaxManifestBytes)
                : std::nullopt) {
      set_record(fresh[own_parent_of(store, file.path)], file.path, RecordRole::metadata,
                 hash::sha256(*bytes), file.identity);
    }
  }
  const StopCondition& stop = checker.context().stop;
  try {
    for (const auto& [parent, seen] : fresh) {
      lock.take();
      update_file_records(store, parent, stop, seen);
      for (const auto& [path, record] : seen.files) {
        wait_for_later_mtime(record.mtime_ns, stop);
      }
    }
  } catch (const Failure& failure) {
    report.notes.emplace_back(Verbatim{fmt::format(
        "The repaired files' new mtimes could not be recorded: {}. Run `blobcheck protect`, or "
        "their next corruption will be taken for an edit.",
        wording(failure.message()))});
  }
}

}  // namespace blobcheck::repair
