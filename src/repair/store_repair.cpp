#include "repair/store_repair.h"

#include <set>

#include "hash/sha256.h"
#include "repair/blob_mender.h"
#include "repair/dead_manifests.h"
#include "repair/protection/places.h"
#include "repair/protection/record_files.h"
#include "repair/quarantine/set_aside.h"
#include "repair/quarantine/unreferenced.h"
#include "repair/work_folder.h"

namespace blobcheck::repair {
namespace {

void clear_needless_leftovers(const verify::Checker& checker, StoreLock& lock) {
  const Inventory& store = checker.inventory();
  try {
    const std::vector<Leftover> leftovers = find_leftovers(store);
    std::set<std::string> sound;
    for (std::size_t i = 0; !leftovers.empty() && i < store.blobs.size(); ++i) {
      if (const auto& outcome = checker.outcomes()[i]; outcome && outcome->is_sound()) {
        sound.insert(store.blobs[i].digest.file_name());
      }
    }
    for (const Leftover& leftover : leftovers) {
      if (sound.contains(leftover.digest_name())) {
        lock.take();
        delete_leftover(store, leftover, checker.context().stop);
      }
    }
  } catch (const Failure&) {
    // They only take up room, and `quarantine list` shows them.
  }
}

// A repair moves a file's mtime, so its next corruption would otherwise pass for an edit.
void record_repaired_files(StoreReport& report, const verify::Checker& checker,
                           const BlobMender& mender, StoreLock& lock, Wording wording) {
  const Inventory& store = checker.inventory();
  const std::set<std::string> written = mender.written_paths();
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
            written.contains(file.path.text()) && has_protection(store, file.path)
                ? platform::read_if_possible(store.path_to(file.path), kMaxManifestBytes)
                : std::nullopt) {
      set_record(fresh[own_parent_of(store, file.path)], file.path,
                 state::FileRecord::Role::metadata, hash::sha256(*bytes), file.identity);
    }
  }
  try {
    for (const auto& [parent, seen] : fresh) {
      lock.take();
      update_file_records(store, parent, checker.context().stop,
                          [&files = seen.files](state::FileRecords& records) {
                            for (const auto& [path, record] : files) {
                              records.files.erase(path);
                              records.files.emplace(path, record);
                              wait_for_later_mtime(record.mtime_ns, {});
                            }
                          });
    }
  } catch (const Failure& failure) {
    report.notes.emplace_back(Verbatim{fmt::format(
        "The repaired files' new mtimes could not be recorded: {}. Run `blobcheck protect`, or "
        "their next corruption will be taken for an edit.",
        wording(failure.message()))});
  }
}

}  // namespace

StoreReport repair_store(verify::Checker& checker, const RepairOptions& options, Unmended unmended,
                         Wording wording) {
  const Inventory& store = checker.inventory();
  StoreLock lock(store, checker.context().stop, options.lock_share);
  BlobMender mender(checker, options, lock, wording);
  checker.use_records(file_records_in(options.from, store, checker.store().real_root));
  StoreReport report = mender.mend_all(checker.check());
  revive_manifests(report, checker, mender, options, wording);
  mender.add_actions(report);
  mender.add_unsynced_patches(report);
  keep_blobs_of_damaged_manifests(report, checker, lock, options.dry_run, wording);
  if (options.dry_run) {
    report.notes.emplace_back(about_repair::Plain::was_dry_run);
  } else {
    record_repaired_files(report, checker, mender, lock, wording);
    set_damage_aside(report, checker, unmended, wording, &lock);
    clear_needless_leftovers(checker, lock);
  }
  report.findings.insert(report.findings.end(), mender.mended().begin(), mender.mended().end());
  sort_findings(report.findings);
  report.bytes_read = checker.engine().bytes_read();
  if (!mender.mended().empty() && !store.after_repair.empty()) {
    report.notes.push_back(store.after_repair);
  }
  mender.sources().add_to(report);
  return report;
}

}  // namespace blobcheck::repair
