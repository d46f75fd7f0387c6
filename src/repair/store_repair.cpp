#include "repair/store_repair.h"

#include <set>

#include "hash/sha256.h"
#include "repair/blob_repairer.h"
#include "repair/manifest_restorer.h"
#include "repair/protection/layout.h"
#include "repair/protection/record_files.h"
#include "repair/quarantine/set_aside.h"
#include "repair/work_directory.h"

namespace blobcheck::repair {
namespace {

void clear_needless_leftovers(const verify::Observations& known, StoreLock& lock,
                              const StopCondition& stop) {
  const Inventory& store = *known.inventory;
  try {
    const std::vector<Leftover> leftovers = find_leftovers(store);
    std::set<std::string> intact;
    for (std::size_t i = 0; !leftovers.empty() && i < store.blobs.size(); ++i) {
      if (const auto& outcome = known.outcomes[i]; outcome && outcome->is_intact()) {
        intact.insert(store.blobs[i].digest.file_name());
      }
    }
    for (const Leftover& leftover : leftovers) {
      if (intact.contains(leftover.digest_name())) {
        lock.take();
        delete_leftover(store, leftover, stop);
      }
    }
  } catch (const Failure&) {
    // They only take up room, and `quarantine list` shows them.
  }
}

// A repair moves a file's mtime, so its next corruption would otherwise pass for an edit.
void record_repaired_files(verify::CheckResult& checked, const std::set<std::string>& written,
                           StoreLock& lock, const StopCondition& stop) {
  const Inventory& store = *checked.inventory;
  std::map<StorePath, state::FileRecords> fresh;
  for (std::size_t i = 0; !written.empty() && i < store.blobs.size(); ++i) {
    const Blob& blob = store.blobs[i];
    const auto& outcome = checked.outcomes[i];
    if (blob.plain && outcome && outcome->info.type == FileType::regular &&
        written.contains(blob.path.text())) {
      set_record(fresh[blob.quarantine_parent], blob, outcome->info.identity);
    }
  }
  for (const MetadataFile& file : store.metadata) {
    if (!written.contains(file.path.text()) ||
        (file.path.name() != kSealedListName && !has_protection(store, file.path))) {
      continue;
    }
    // The digest of a misread would make the intact file look corrupt, so two reads must agree.
    const auto read = [&] {
      return platform::read_if_possible(store.path_to(file.path), kMaxManifestBytes);
    };
    if (const auto bytes = read(); bytes && bytes == read()) {
      set_record(fresh[own_parent_of(store, file.path)], file.path,
                 state::FileRecord::Role::metadata, hash::sha256(*bytes), file.identity);
    }
  }
  try {
    for (const auto& [parent, seen] : fresh) {
      lock.take();
      update_file_records(store, parent, stop, seen);
      for (const auto& [path, record] : seen.files) {
        wait_for_later_mtime(record.mtime_ns, stop);
      }
    }
  } catch (const Failure& failure) {
    checked.report.notes.emplace_back(
        fmt::format("The repaired files' new mtimes could not be recorded: {}. Run `blobcheck "
                    "protect`, or their next corruption will be taken for an edit.",
                    failure.message()));
  }
}

}  // namespace

verify::CheckResult repair_store(const verify::CheckContext& context, verify::Observations known,
                                 const Selection& selection, const RepairOptions& options,
                                 Unrepaired unrepaired) {
  StoreLock lock(*known.inventory, context.stop(), options.lock_share);
  BlobRepairer repairer(context, selection, options, lock);
  verify::CheckResult checked =
      repairer.repair_all(context, verify::check(context, std::move(known)));
  checked = restore_manifests(context, std::move(checked), selection, repairer, options);
  StoreReport& report = checked.report;
  repairer.add_actions(report);
  repairer.add_unsynced_patches(report);
  keep_blobs_of_damaged_manifests(context, checked, selection, lock, options.dry_run);
  if (options.dry_run) {
    report.notes.emplace_back("This was a dry run: nothing was changed or downloaded.");
  } else {
    record_repaired_files(checked, repairer.written_paths(), lock, context.stop());
    set_damage_aside(context, checked, selection, unrepaired, lock);
    clear_needless_leftovers(checked, lock, context.stop());
  }
  report.findings.insert(report.findings.end(), repairer.repaired().begin(),
                         repairer.repaired().end());
  sort_findings(report.findings);
  report.bytes_read = context.engine.bytes_read();
  if (const std::string& note = checked.inventory->advice.after_repair;
      !repairer.repaired().empty() && !note.empty()) {
    report.notes.emplace_back(note);
  }
  repairer.sources().add_to(report);
  return checked;
}

}  // namespace blobcheck::repair
