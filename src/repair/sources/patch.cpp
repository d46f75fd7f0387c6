#include "repair/sources/patch.h"

#include <algorithm>

#include "platform/ownership.h"
#include "repair/model_damage.h"

namespace blobcheck::repair {

Patch PatchPlanner::preview(const StagingPreview& staging, std::uint64_t size) {
  if (const auto& file = staging.half_done; file && file->info().size() == size) {
    return for_half_done(*file, read_back(*file, wanted_.blob.digest, engine_));
  }
  return for_damaged_file(staging.directory, size, nullptr);
}

Patch PatchPlanner::prepare(Draft& copy, std::uint64_t size) {
  if (const platform::File* const half_done = copy.adopt(size)) {
    return for_half_done(*half_done, copy.outcome());
  }
  return for_damaged_file(copy.directory_info(), size, &copy);
}

Patch PatchPlanner::for_half_done(const platform::File& file, const engine::Outcome& seen) {
  if (seen.is_intact()) {
    return {.is_needless = true};
  }
  const std::uint64_t size = seen.info.size();
  return plan(file, scan_for_damage(file, size, engine_), seen.evidence->bad_segments, size);
}

Patch PatchPlanner::for_damaged_file(const platform::FileInfo& work_directory, std::uint64_t size,
                                     Draft* copy) {
  const auto path = damaged_file_with_most_to_save(wanted_);
  const auto base = path ? opener_.open(*path) : std::nullopt;
  // No digest vouches for these bytes, so they could be those of any file.
  if (!base || !platform::may_copy_into(work_directory, base->info())) {
    if (copy != nullptr) {
      copy->start_empty(size);
    }
    return {{{0, size}}};
  }
  const engine::Outcome& judged = wanted_.judged;
  // A reflink would share a bad sector.
  const bool may_share_blocks = judged.status != engine::Outcome::Status::unreadable;
  const DamageScan found = copy != nullptr ? copy->copy_from(*base, size, may_share_blocks)
                                           : scan_for_damage(*base, size, engine_);
  if (*path == wanted_.path() && judged.evidence && judged.info.size() == size) {
    return plan(*base, found, judged.evidence->bad_segments, size);
  }
  // The copy has the correct length and no bad sector, so checkpoints may tell more of it.
  return plan(*base, found, bad_segments_of(*path, copy), size);
}

Patch PatchPlanner::plan(const platform::File& file, const DamageScan& found,
                         const Ranges& bad_segments, std::uint64_t size) {
  if (const auto format = wanted_.blob.format; format && bad_segments.empty()) {
    const std::vector<Ranges> rounds = plan_rounds_for_model(file, *format, found, size, engine_);
    if (!rounds.empty()) {
      return {.ranges = rounds.front(), .later = {rounds.begin() + 1, rounds.end()}};
    }
  }
  return {plan_patch(found, bad_segments, size)};
}

std::optional<Path> damaged_file_with_most_to_save(const WantedBlob& wanted) {
  using Status = engine::Outcome::Status;
  const engine::Outcome& judged = wanted.judged;
  const auto useful_length = [size = wanted.size](const platform::FileInfo& file) {
    return std::min(file.size(), size.value_or(file.size()));
  };
  std::optional<Path> best;
  std::uint64_t most = 0;
  if (judged.status == Status::unreadable ||
      (judged.status == Status::mismatch && !judged.evidence->zeros.all_zero)) {
    best = wanted.path();
    most = useful_length(judged.info);
  }
  for (auto item = wanted.quarantined.rbegin(); item != wanted.quarantined.rend(); ++item) {
    const bool is_blank =
        item->record && finding_kind_named(item->record->kind) == FindingKind::zero_filled;
    if (item->may_be_copy() && !is_blank && useful_length(*item->file) > most) {
      most = useful_length(*item->file);
      best = wanted.store.path_to(item->path());
    }
  }
  return best;
}

Ranges PatchPlanner::bad_segments_of(const Path& path, Draft* copy) {
  state::StoreState* const state = engine_.context().state;
  if (state == nullptr || !state->checkpoints(wanted_.blob.digest)) {
    return {};
  }
  const engine::Outcome outcome =
      copy != nullptr ? copy->outcome() : engine_.probe(path, wanted_.blob.digest);
  if (outcome.status == engine::Outcome::Status::not_reached) {
    throw Stopped();
  }
  return outcome.evidence ? outcome.evidence->bad_segments : Ranges();
}

}  // namespace blobcheck::repair
