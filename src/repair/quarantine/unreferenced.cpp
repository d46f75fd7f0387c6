#include "repair/quarantine/unreferenced.h"

#include <algorithm>
#include <set>

#include "repair/quarantine/quarantine.h"

namespace blobcheck::repair {

std::optional<std::string> keep_unreferenced_blobs(
    const Inventory& whole, const std::function<bool(const platform::FileInfo&)>& is_at_risk,
    const std::string& why, bool is_dry_run, const StopCondition& stop) {
  std::set<std::uint64_t> held;
  for (const QuarantinedFile& item : quarantined_files(whole)) {
    held.insert(item.file.value_or(platform::FileInfo()).identity.inode);
  }
  std::uint64_t count = 0;
  StorePath first;
  for (const Blob& blob : whole.blobs) {
    const auto file = std::ranges::any_of(blob.uses, &Use::keeps_blob)
                          ? std::nullopt
                          : platform::info_of(whole.path_to(blob.path));
    if (!file || !is_at_risk(*file)) {
      continue;
    }
    if (count++ == 0) {
      first = blob.path;
    }
    if (!is_dry_run && !held.contains(file->identity.inode)) {
      Quarantine(whole, stop)
          .keep(blob, blob.path, whole.finding_for(blob, FindingKind::orphan, why), *file);
    }
  }
  if (count == 0) {
    return std::nullopt;
  }
  return fmt::format(
      "No manifest references {}{} {}. A damaged manifest may have needed such a blob, and Ollama "
      "deletes unreferenced blobs when it starts. So each {} a hard link in quarantine, which "
      "takes no extra space.",
      counted(count, "blob"), count > 1 ? ", such as" : ":", first,
      is_dry_run ? "would get" : "now has");
}

void keep_blobs_of_damaged_manifests(const verify::CheckContext& context,
                                     verify::CheckResult& checked, const Selection& selection,
                                     StoreLock& lock, bool is_dry_run) {
  const Inventory& store = *checked.inventory;
  StoreReport& report = checked.report;
  bool has_lost_any = false;
  // A wrong digest in a manifest references a blob that is missing, and has the size of the lost
  // one.
  std::set<std::int64_t> lost_sizes;
  for (const Finding& finding : report.findings) {
    if (finding.severity() != Severity::damage || !selects(selection, finding.path)) {
      continue;
    }
    const bool is_manifest = !store.misplaced_files.contains(StorePath::parse_or_top(finding.path));
    has_lost_any |= finding.kind == FindingKind::manifest_invalid && is_manifest;
    if (finding.kind == FindingKind::missing && finding.declared_size) {
      lost_sizes.insert(*finding.declared_size);
    }
  }
  if (!store.prunes_unreferenced_blobs || !store.read_only_reason.empty() ||
      (!has_lost_any && lost_sizes.empty())) {
    return;
  }
  std::set<std::uint64_t> corrupt;
  for (const auto& outcome : checked.outcomes) {
    if (outcome && outcome->status == engine::Outcome::Status::mismatch) {
      corrupt.insert(outcome->info.identity.inode);
    }
  }
  const auto is_at_risk = [&](const platform::FileInfo& file) {
    return !corrupt.contains(file.identity.inode) &&
           (has_lost_any || lost_sizes.contains(static_cast<std::int64_t>(file.size())));
  };
  const StopCondition& stop = context.stop();
  const auto keep_in = [&](const Inventory& whole, bool only_counts) {
    return keep_unreferenced_blobs(
        whole, is_at_risk, "a damaged manifest may have referenced this blob", only_counts, stop);
  };
  try {
    // An inventory of only some models has no unreferenced blobs.
    std::optional<Inventory> reread;
    if (!context.has_every_model()) {
      reread = context.store.read(stop);
    }
    const Inventory& whole = reread ? *reread : store;
    std::optional<std::string> note = keep_in(whole, true);
    if (note && !is_dry_run) {
      lock.take();
      note = keep_in(whole, false);
    }
    if (note) {
      report.notes.emplace_back(*note);
    }
  } catch (const Failure& failure) {
    report.errors.emplace_back(
        fmt::format("do not start Ollama yet: it may delete blobs that a damaged manifest no "
                    "longer references, and "
                    "they could not be linked into quarantine: {}",
                    failure.message()));
  } catch (const Stopped&) {
    report.errors.emplace_back(kRepairStoppedMessage);
  }
}

}  // namespace blobcheck::repair
