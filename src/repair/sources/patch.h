#pragma once

#include "repair/draft.h"
#include "repair/sources/foreign_files.h"
#include "repair/staged_copy.h"

namespace blobcheck::repair {

// The parts of a blob to fetch first, given the bytes that are here already.
struct Patch {
  Ranges ranges;              // Empty if nothing locates the damage, or if there is none.
  bool is_needless = false;   // An earlier repair has fetched it all.
  std::vector<Ranges> later;  // Each is fetched only if all before it were not enough.
};

// The blob's own file, or one of its copies in quarantine. Nothing if all are absent or blank.
std::optional<Path> damaged_file_with_most_to_save(const WantedBlob& wanted);

// Works out the Patch for one blob: from a half-done copy, or else from the damaged file with the
// most to save.
class PatchPlanner {
 public:
  PatchPlanner(const WantedBlob& wanted, SourceOpener& opener, engine::Engine& engine)
      : wanted_(wanted), opener_(opener), engine_(engine) {}

  // Changes nothing.
  Patch preview(const StagingPreview& staging, std::uint64_t size);
  // Also puts the bytes that are here into the copy, as it reads them.
  Patch prepare(Draft& copy, std::uint64_t size);

 private:
  Patch for_half_done(const platform::File& file, const engine::Outcome& seen);
  // `copy` is null in a preview.
  Patch for_damaged_file(const platform::FileInfo& work_directory, std::uint64_t size, Draft* copy);
  Patch plan(const platform::File& file, const DamageScan& found, const Ranges& bad_segments,
             std::uint64_t size);
  Ranges bad_segments_of(const Path& path, Draft* copy);

  const WantedBlob& wanted_;
  SourceOpener& opener_;
  engine::Engine& engine_;
};

}  // namespace blobcheck::repair
