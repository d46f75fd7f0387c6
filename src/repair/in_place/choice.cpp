#include "repair/in_place/choice.h"

#include <algorithm>

#include "base/ranges.h"
#include "engine/settings.h"
#include "platform/writers.h"
#include "repair/staged_copy.h"

namespace blobcheck::repair {
namespace {

bool is_small_damage(const Ranges& wrong, std::uint64_t old_size, std::uint64_t size) {
  const std::uint64_t shared = std::min(old_size, size);
  const std::uint64_t tail = std::max(old_size, size) - shared;
  return total_length(common(wrong, {{0, shared}})) + tail <= size / 4;
}

// A bad segment may have only one wrong byte, so only zeros count.
Ranges known_damage(const engine::Outcome& judged) {
  if (!judged.evidence) {
    return {};
  }
  const Evidence& evidence = *judged.evidence;
  if (evidence.bad_segments.empty()) {
    return evidence.zeros.runs;
  }
  return common(evidence.zeros.runs, joined(evidence.bad_segments));
}

// What a patch overwrote is of use only together with the patched file, which may later go.
bool may_be_users_version(const Blob& blob, const Finding& finding, const RepairOptions& options) {
  return options.revert && blob.plain &&
         (finding.modified || blob.plain->source == PlainFile::Source::publisher);
}

bool holds_another_blob(const WantedBlob& wanted, const StoreReport& report) {
  const Evidence* const evidence = wanted.judged.evidence.get();
  return std::ranges::any_of(report.findings, [&](const Finding& other) {
    return other.found_at == wanted.blob.path ||
           (evidence != nullptr && evidence->actual && other.digest == evidence->actual);
  });
}

}  // namespace

Method method_for(const WantedBlob& wanted, const Finding& finding, const StoreReport& report,
                  const RepairOptions& options) {
  if (options.by_copy || !can_be_patched(wanted.store, wanted.blob)) {
    return Method::copy;
  }
  const std::uint64_t old_size = wanted.judged.info.size();
  const std::uint64_t size = wanted.size.value_or(old_size);
  // Unattended, nobody would read the advice to try that, and the blob would go to quarantine.
  if (options.in_place ||
      (options.is_unattended && lack_of_room_for_copy(wanted.store, wanted.blob, size))) {
    return Method::patch;
  }
  if (size < engine::kSmallestPatchedBlob ||
      !is_small_damage(known_damage(wanted.judged), old_size, size)) {
    return Method::copy;
  }
  if (may_be_users_version(wanted.blob, finding, options) || holds_another_blob(wanted, report)) {
    return Method::copy;
  }
  // A copy that an earlier repair began may hold hours of download.
  if (preview_staging(wanted.store, wanted.blob).half_done ||
      platform::writers_of(wanted.path()) == platform::Writers::some) {
    return Method::copy;
  }
  return Method::patch_if_small;
}

bool is_small_patch(const Overlay& overlay) {
  return is_small_damage(overlay.changes(), overlay.target().info().size(), overlay.size());
}

}  // namespace blobcheck::repair
