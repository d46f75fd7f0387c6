#include "repair/quarantine/earlier_moves.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "base/units.h"
#include "repair/quarantine/quarantine.h"

namespace blobcheck::repair {

Inventory with_quarantined_files(Inventory inventory) {
  if (inventory.never_fetched.empty() && !inventory.knows_blobs_only_by_name) {
    return inventory;
  }
  std::map<StorePath, Digest> moved;
  for (const QuarantinedFile& item : quarantined_files_if_known(inventory)) {
    if (item.file && item.record && item.record->is_whole_blob()) {
      moved.insert_or_assign(item.record->path, item.digest);
    }
  }
  for (Blob& blob : std::exchange(inventory.never_fetched, {})) {
    if (moved.contains(blob.path)) {
      inventory.blobs.push_back(std::move(blob));
    }
  }
  if (inventory.knows_blobs_only_by_name && !moved.empty()) {
    for (const Blob& blob : inventory.blobs) {
      moved.erase(blob.path);
    }
    for (const auto& [path, digest] : moved) {
      // A plain file beside such blobs is missing only if a checksum list says so.
      if (digest.hex.ends_with(path.name()) || path.name().ends_with(digest.hex)) {
        inventory.referrers.push_back({.path = path});
        inventory.blobs.push_back({digest, path, {{inventory.referrers.size() - 1}}});
      }
    }
  }
  return inventory;
}

void point_out_quarantined(StoreReport& report, const Inventory& inventory) {
  const auto is_missing = [](const Finding& finding) {
    return finding.kind == FindingKind::missing && finding.digest;
  };
  if (std::none_of(report.findings.begin(), report.findings.end(), is_missing)) {
    return;
  }
  std::unordered_map<std::string, std::int64_t> moved_at;
  for (const QuarantinedFile& item : quarantined_files_if_known(inventory)) {
    if (item.file && (!item.record || (item.record->is_whole_blob() &&
                                       item.record->kind != name_of(FindingKind::orphan)))) {
      moved_at[item.digest.hex] = item.time_ns / kNanosPerSecond;
    }
  }
  for (Finding& finding : report.findings) {
    if (is_missing(finding) && moved_at.contains(finding.digest->hex)) {
      finding.message += "; a damaged copy was moved to quarantine at " +
                         format_time(moved_at.at(finding.digest->hex));
    }
  }
}

}  // namespace blobcheck::repair
