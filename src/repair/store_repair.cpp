#include "repair/store_repair.h"

#include <set>

#include "repair/blob_repairer.h"
#include "repair/dead_manifests.h"
#include "repair/protection/places.h"
#include "repair/protection/recording.h"
#include "repair/quarantine/set_aside.h"
#include "repair/quarantine/unreferenced.h"
#include "repair/work_directory.h"

namespace blobcheck::repair {
namespace {

void clear_needless_leftovers(const verify::Checker& checker, StoreLock& lock) {
  const Inventory& store = checker.inventory();
  try {
    const std::vector<Leftover> leftovers = find_leftovers(store);
    std::set<std::string> intact;
    for (std::size_t i = 0; !leftovers.empty() && i < store.blobs.size(); ++i) {
      if (const auto& outcome = checker.outcomes()[i]; outcome && outcome->is_intact()) {
        intact.insert(store.blobs[i].digest.file_name());
      }
    }
    for (const Leftover& leftover : leftovers) {
      if (intact.contains(leftover.digest_name())) {
        lock.take();
        delete_leftover(store, leftover, checker.context().stop);
      }
    }
  } catch (const Failure&) {
    // They only take up room, and `quarantine list` shows them.
  }
}

}  // namespace

StoreReport repair_store(verify::Checker& checker, const RepairOptions& options,
                         Unrepaired unrepaired, Wording wording) {
  const Inventory& store = checker.inventory();
  StoreLock lock(store, checker.context().stop, options.lock_share);
  BlobRepairer repairer(checker, options, lock, wording);
  checker.use_records(file_records_in(options.from, store, checker.store().real_root));
  StoreReport report = repairer.repair_all(checker.check());
  restore_manifests(report, checker, repairer, options, wording);
  repairer.add_actions(report);
  repairer.add_unsynced_patches(report);
  keep_blobs_of_damaged_manifests(report, checker, lock, options.dry_run, wording);
  if (options.dry_run) {
    report.notes.emplace_back(about_repair::Plain::was_dry_run);
  } else {
    record_repaired_files(report, checker, repairer.written_paths(), lock, wording);
    set_damage_aside(report, checker, unrepaired, wording, &lock);
    clear_needless_leftovers(checker, lock);
  }
  report.findings.insert(report.findings.end(), repairer.repaired().begin(),
                         repairer.repaired().end());
  sort_findings(report.findings);
  report.bytes_read = checker.engine().bytes_read();
  if (!repairer.repaired().empty() && !store.advice.after_repair.empty()) {
    report.notes.push_back(store.advice.after_repair);
  }
  repairer.sources().add_to(report);
  return report;
}

}  // namespace blobcheck::repair
