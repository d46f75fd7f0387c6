#include "verify/edited_header.h"

#include "verify/diagnosis.h"
#include "verify/examination.h"
#include "verify/partial_digest.h"

namespace blobcheck::verify {
namespace {

bool may_have_edited_header(const Blob& blob, const engine::Outcome& outcome) {
  if (!blob.plain || blob.plain->tensor_data_hash.empty() ||
      blob.format != ModelFormat::safetensors ||
      outcome.tensor_data != engine::Outcome::TensorData::not_compared ||
      outcome.status != engine::Outcome::Status::mismatch) {
    return false;
  }
  // A header that changed without a write has decayed.
  return !blob.plain->is_recorded_at(outcome.info.identity.mtime_ns);
}

}  // namespace

bool awaits_tensor_hash(const Blob& blob, const engine::Outcome& outcome) {
  return may_have_edited_header(blob, outcome) && only_differs_from_its_name(outcome);
}

void compare_tensor_data(const Path& root, const Blob& blob, engine::Outcome& outcome,
                         engine::Engine& engine) {
  using Status = engine::Outcome::Status;
  using TensorData = engine::Outcome::TensorData;
  if (!may_have_edited_header(blob, outcome)) {
    return;
  }
  const engine::Context& context = engine.context();
  const Path path = blob.path.under(root);
  // The cache may hold the correct bytes of a file that the disk has lost.
  const Examination seen =
      examine({.path = path, .format = ModelFormat::safetensors, .distrusts_cache = true}, context);
  bool matches = false;
  const auto compare = [&] {
    BoundedReader file(path, /*distrusts_cache=*/true, context);
    const auto offset = tensor_data_offset(file);
    if (seen.structure.shape == formats::Structure::Shape::intact && offset) {
      matches =
          sha256_of({}, file, *offset, context.stop).hex.starts_with(blob.plain->tensor_data_hash);
      engine.count_read(file.bytes_read());
    }
    if (!file.info().is_unchanged(outcome.info)) {
      throw engine::FileChanged();
    }
  };
  const auto failure = seen.failure ? seen.failure : failure_in(compare, path, outcome.info);
  if (!failure) {
    outcome.tensor_data = matches ? TensorData::as_published : TensorData::other;
  } else if (failure->status == Status::unreadable) {
    outcome.tensor_data = TensorData::other;
  } else if (failure->status != Status::not_reached) {
    outcome = {
        .status = Status::unstable, .info = outcome.info, .detail = engine::kChangedWhileRead};
  }
}

}  // namespace blobcheck::verify
