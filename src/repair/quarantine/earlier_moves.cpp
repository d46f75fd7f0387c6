#include "repair/quarantine/earlier_moves.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/units.h"
#include "repair/quarantine/quarantine.h"

namespace blobcheck::repair {

Inventory with_quarantined_files(Inventory inventory) {
  if (inventory.never_fetched.empty()) {
    return inventory;
  }
  std::set<StorePath> moved;
  for (const QuarantinedFile& item : quarantined_files_if_known(inventory)) {
    if (item.file && item.record) {
      moved.insert(item.record->path);
    }
  }
  for (Blob& blob : std::exchange(inventory.never_fetched, {})) {
    if (moved.contains(blob.path)) {
      inventory.blobs.push_back(std::move(blob));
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
    if (item.file) {
      moved_at[item.digest.hex] = item.time_ns / kNanosPerSecond;
    }
  }
  for (Finding& finding : report.findings) {
    if (is_missing(finding) && moved_at.contains(finding.digest->hex)) {
      finding.message =
          about_repair::CopyInQuarantine{finding.message, moved_at.at(finding.digest->hex)};
    }
  }
}

}  // namespace blobcheck::repair
