#pragma once

#include <optional>

#include "repair/sources/foreign_files.h"

#include "repair/sources/source.h"

namespace blobcheck::repair {

// Rebuilds the corrupt slices of a blob from the parity that `protect` kept. Where those are too
// many, other damaged copies give just enough of them, and then the range sources, if there are
// any.
class Parity final : public Source {
 public:
  Parity(ForeignFiles& foreign, SourceOpener& opener, engine::Engine& engine,
         std::vector<RangeSource*> range_sources = {})
      : foreign_(foreign),
        opener_(opener),
        engine_(engine),
        range_sources_(std::move(range_sources)) {}

  // With range sources, it offers only for a blob that was beyond parity alone.
  std::unique_ptr<Offer> offer(const WantedBlob& wanted, SourceNotes& notes) override;
  [[nodiscard]] bool uses_network() const override { return !range_sources_.empty(); }
  [[nodiscard]] bool depends_on_size() const override { return false; }

 private:
  std::unique_ptr<Offer> offer_with(const Path& parity_file, const WantedBlob& wanted,
                                    SourceNotes& notes);

  ForeignFiles& foreign_;
  SourceOpener& opener_;
  engine::Engine& engine_;
  std::vector<RangeSource*> range_sources_;
};

}  // namespace blobcheck::repair
