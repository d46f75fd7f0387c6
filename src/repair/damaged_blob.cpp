#include "repair/damaged_blob.h"

#include <unordered_map>

namespace blobcheck::repair {

std::vector<DamagedBlob> damaged_blobs_in(StoreReport& report, const Inventory& inventory) {
  std::unordered_map<std::string_view, Finding*> finding_at;
  for (Finding& finding : report.findings) {
    if (finding.digest && !finding.repaired && finding.severity() != Severity::notice &&
        finding.kind != FindingKind::manifest_size && finding.kind != FindingKind::unloadable) {
      finding_at.emplace(finding.path, &finding);
    }
  }
  std::vector<DamagedBlob> damaged;
  for (std::size_t i = 0; !finding_at.empty() && i < inventory.blobs.size(); ++i) {
    const auto found = finding_at.find(inventory.blobs[i].path.text());
    if (found != finding_at.end()) {
      damaged.push_back({found->second, i});
    }
  }
  return damaged;
}

bool calls_for_repair(const Finding& finding) {
  return finding.severity() == Severity::damage || finding.has_error(ErrorKind::device_fault);
}

}  // namespace blobcheck::repair
