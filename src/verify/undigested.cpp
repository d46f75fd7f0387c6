#include "verify/undigested.h"

#include "domain/messages/blobs.h"
#include "domain/messages/models.h"
#include "verify/diagnosis.h"

namespace blobcheck::verify {
namespace {

// Sets the kind and the message, unless nothing speaks against the file.
void describe_structure(Finding& finding, const UndigestedFile& file, const Examination& seen) {
  using Shape = formats::Structure::Shape;
  const formats::Structure& structure = seen.structure;
  const auto tell = [&](FindingKind kind, const Message& message) {
    finding.kind = kind;
    finding.message = message;
  };
  if (structure.shape == Shape::no_model && !file.is_surely_model) {
    return;
  }
  if (seen.info.size() == 0) {
    tell(FindingKind::truncated, about_blobs::Plain::empty);
  } else if (seen.leading_zeros == seen.info.size()) {
    tell(FindingKind::zero_filled, about_blobs::Plain::all_zero);
    finding.ranges = {{0, seen.leading_zeros}};
  } else if (file.is_recorded && !structure.is_unloadable) {
    return;
  } else if (structure.shape == Shape::truncated) {
    tell(FindingKind::truncated, structure.fault);
  } else if (structure.shape == Shape::oversized) {
    tell(FindingKind::oversized, structure.fault);
  } else if (!structure.fault.empty()) {
    tell(FindingKind::malformed, structure.fault);
  } else if (seen.leading_zeros > 0) {
    tell(FindingKind::malformed, about_models::Plain::begins_with_zeros);
  }
}

}  // namespace

Question question_about(const Inventory& inventory, const UndigestedFile& file) {
  const ModelFormat format = file.format.value();
  return {.path = inventory.path_to(file.path),
          .format = format,
          .counts_zeros = format != ModelFormat::archive || file.is_surely_model};
}

Finding judge_by_structure(const Inventory& inventory, const UndigestedFile& file,
                           const Examination* seen) {
  const Blob stand_in{.path = file.path, .uses = file.uses};
  Finding finding = inventory.finding_for(stand_in, file.kind, file.message);
  if (file.format && (seen == nullptr || seen->failure)) {
    finding =
        diagnose(inventory, stand_in, seen == nullptr ? engine::Outcome() : *seen->failure).value();
    if (finding.message ==
        Message(about_blobs::Plain::absent)) {  // It was there when its directory was listed.
      finding.kind = FindingKind::unstable;
      finding.message = about_blobs::Plain::store_kept_changing;
    }
  } else if (file.format && seen->structure.is_lfs_pointer && file.may_be_lfs_pointer) {
    finding.kind = FindingKind::not_checked;
    finding.message = about_models::PointerPassedOver{inventory.path_to(file.path)};
  } else if (file.format) {
    finding.size = seen->info.size();
    describe_structure(finding, file, *seen);
    if (const auto declared = seen->structure.declared_size;
        declared && finding.severity() == Severity::damage) {
      finding.declared_size = static_cast<std::int64_t>(*declared);
      finding.tensors = seen->structure.damaged_tensors;
    }
  }
  if (finding.message.empty()) {
    const bool is_whole =
        seen != nullptr && seen->structure.shape == formats::Structure::Shape::intact;
    finding.message =
        is_whole ? about_models::Plain::looks_whole : about_models::Plain::structure_unknown;
  }
  finding.digest.reset();
  return finding;
}

}  // namespace blobcheck::verify
