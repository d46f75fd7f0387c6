#pragma once

#include <optional>

#include "repair/sources/foreign_files.h"

#include "parity/parity_file.h"
#include "repair/sources/source.h"

namespace blobcheck::repair {

// Rebuilds the corrupt slices of a blob from the parity that `protect` kept. Where those are too
// many, other damaged copies give just enough of them, and then the range source, unless it is
// null.
class Parity final : public Source {
 public:
  Parity(ForeignFiles& foreign, SourceOpener& opener, engine::Engine& engine,
         RangeSource* range_source)
      : foreign_(foreign), opener_(opener), engine_(engine), range_source_(range_source) {}

  // With a range source, it offers only for a blob that was beyond parity alone.
  std::unique_ptr<Offer> offer(const WantedBlob& wanted, SourceNotes& notes) override;
  [[nodiscard]] bool depends_on_size() const override { return false; }

 private:
  std::unique_ptr<Offer> offer_with(const Path& parity_file, const WantedBlob& wanted,
                                    SourceNotes& notes);

  ForeignFiles& foreign_;
  SourceOpener& opener_;
  engine::Engine& engine_;
  RangeSource* range_source_;
};

// Reads a blob for parity/, within the bounds of the call: it throws Stopped, and moves the meter.
parity::Read read_for_parity(std::shared_ptr<platform::Reader> blob, engine::Engine& engine);

// Nothing unless it is parity for this digest.
std::optional<parity::ParityFile> open_parity(platform::File file, const Digest& digest);

}  // namespace blobcheck::repair
