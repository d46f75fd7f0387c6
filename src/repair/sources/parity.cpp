#include "repair/sources/parity.h"

#include <algorithm>

#include "base/text.h"
#include "net/source_failed.h"
#include "platform/error.h"
#include "platform/ownership.h"
#include "repair/protection/layout.h"
#include "repair/sources/patch.h"

namespace blobcheck::repair {
namespace {

using parity::kSliceBytes;

template <typename Read>
bool fills_unless_sector_is_bad(std::span<std::byte> buffer, const Read& read) {
  try {
    return read() == buffer.size();
  } catch (const platform::Error& error) {
    if (error.kind() != ErrorKind::device_fault) {
      throw;
    }
    return false;
  }
}

// Damaged files of one blob, read as one: each slice comes from the first in which it is intact.
class Copies {
 public:
  Copies(const parity::ParityFile& parity, engine::Engine& engine)
      : parity_(parity), engine_(engine) {}

  void add(platform::File file) {
    reads_.push_back(read_for_parity(
        open_same_file(file, platform::ReadMode::direct, engine_.context().disk), engine_));
    files_.push_back(std::move(file));
  }

  // A look at a few slices tells a copy of this blob from another file of its size.
  void add_if_related(platform::File file) {
    constexpr std::uint64_t kSamples = 16;
    add(std::move(file));
    const std::uint64_t size = parity_.plan().blob_size;
    platform::PageBuffer memory;
    for (std::uint64_t sample = 0; sample < kSamples; ++sample) {
      const std::uint64_t offset = size / kSamples * sample / kSliceBytes * kSliceBytes;
      const std::span slice(memory.with_room_for(kSliceBytes),
                            std::min(kSliceBytes, size - offset));
      if (reads_.back()(slice, offset) && parity_.is_right(slice, offset)) {
        return;
      }
    }
    reads_.pop_back();
    files_.pop_back();
  }

  [[nodiscard]] std::size_t count() const { return files_.size(); }
  [[nodiscard]] const platform::File& first() const { return files_.front(); }

  bool read(std::span<std::byte> buffer, std::uint64_t offset) const {
    const bool is_filled = reads_.front()(buffer, offset);
    for (std::size_t at = 0; reads_.size() > 1 && at < buffer.size(); at += kSliceBytes) {
      const auto slice = buffer.subspan(at, std::min<std::size_t>(kSliceBytes, buffer.size() - at));
      if (!is_filled || !parity_.is_right(slice, offset + at)) {
        (void)std::ranges::any_of(reads_, [&](const parity::Read& one) {
          return one(slice, offset + at) && parity_.is_right(slice, offset + at);
        });
      }
    }
    return is_filled || reads_.size() > 1;
  }

  [[nodiscard]] parity::Damage locate(const Ranges* suspect) const {
    engine_.context().meter.begin(
        Activity::reading, suspect != nullptr ? total_length(*suspect) : parity_.plan().blob_size);
    return parity_.locate(std::bind_front(&Copies::read, this), engine_.context().threads(),
                          suspect);
  }

 private:
  const parity::ParityFile& parity_;
  engine::Engine& engine_;
  std::vector<platform::File> files_;
  std::vector<parity::Read> reads_;
};

class ParityOffer final : public Offer {
 public:
  ParityOffer(parity::ParityFile parity, const WantedBlob& wanted, engine::Engine& engine,
              RangeSource* range_source)
      : parity_(std::move(parity)), wanted_(wanted), engine_(engine), range_source_(range_source) {}

  Copies& copies() { return copies_; }
  [[nodiscard]] const parity::Plan& plan() const { return parity_.plan(); }
  [[nodiscard]] const parity::Damage& damage() const { return damage_; }

  // With the copies added so far.
  void locate(const Ranges* suspect = nullptr) {
    damage_ = copies_.locate(suspect);
    wrong_in_first_ = copies_.count() == 1 ? damage_.wrong : wrong_in_first_;
    is_located_by_checkpoints_ = suspect != nullptr;
  }

  // For the blob's own file. False unless parity can repair what it finds in the bad segments.
  bool locate_by_checkpoints() {
    if (!scan_from_checkpoints(wanted_.judged, plan().blob_size)) {
      return false;
    }
    locate(&wanted_.judged.evidence->bad_segments);
    return !damage_.wrong.empty() && damage_.beyond_parity.empty();
  }

  std::string describe() override { return summary(true); }
  [[nodiscard]] bool may_wait_for_server() const override { return !damage_.beyond_parity.empty(); }

  std::string supply(Draft& copy) override {
    bool is_intact = fill(copy);
    if (!is_intact && is_located_by_checkpoints_) {
      locate();
      is_intact = damage_.beyond_parity.empty() && fill(copy);
    }
    if (!is_intact) {
      copy.discard();
      throw net::SourceFailed("the bytes rebuilt from its parity have the wrong digest",
                              SourceFailure::unreachable);
    }
    return summary(false);
  }

 private:
  bool fill(Draft& copy) {
    // A reflink would share a bad sector.
    copy.copy_from(copies_.first(), plan().blob_size,
                   wanted_.judged.status != engine::Outcome::Status::unreadable);
    const auto write = std::bind_front(&Draft::write_fetched, &copy);
    take_from_other_copies(write);
    if (!damage_.beyond_parity.empty()) {
      range_source_->fetch(wanted_, damage_.beyond_parity, plan().blob_size, copy);
    }
    // The rest of a stripe lies all over the file, and the cache may hold it.
    const engine::Context& context = engine_.context();
    auto rest = is_located_by_checkpoints_ && !context.settings.from_disk
                    ? open_same_file(copies_.first(), platform::ReadMode::cached, context.disk)
                    : copy.open();
    return parity_.rebuild(without(damage_.wrong, damage_.beyond_parity),
                           read_for_parity(std::move(rest), engine_), write, context.threads()) &&
           copy.is_intact();
  }

  void take_from_other_copies(const parity::Write& write) const {
    platform::PageBuffer memory;
    for (const ByteRange& range : without(wrong_in_first_, damage_.wrong)) {
      for (std::uint64_t offset = range.offset; offset < range.end(); offset += kSliceBytes) {
        const std::span slice(memory.with_room_for(kSliceBytes),
                              std::min(kSliceBytes, range.end() - offset));
        copies_.read(slice, offset);
        write(slice, offset);
      }
    }
  }

  [[nodiscard]] std::string summary(bool is_planned) const {
    std::vector<std::string> parts;
    const auto add = [&](std::uint64_t bytes, std::string_view source) {
      if (bytes > 0) {
        parts.push_back(fmt::format("{} from {}", format_size(bytes), source));
      }
    };
    const std::uint64_t fetched = total_length(damage_.beyond_parity);
    add(total_length(damage_.wrong) - fetched, "its parity");
    add(total_length(without(wrong_in_first_, damage_.wrong)), "another copy");
    if (range_source_ != nullptr) {
      add(fetched, range_source_->name());
    }
    if (parts.empty()) {
      return fmt::format("{} the bytes that its parity shows to be intact",
                         is_planned ? "would keep" : "kept");
    }
    return fmt::format("{} {}", is_planned ? "would repair" : "repaired", join(parts, " and "));
  }

  const parity::ParityFile parity_;
  const WantedBlob& wanted_;
  engine::Engine& engine_;
  RangeSource* range_source_;
  Copies copies_{parity_, engine_};
  Ranges wrong_in_first_;
  parity::Damage damage_;
  bool is_located_by_checkpoints_ = false;
};

}  // namespace

std::unique_ptr<Offer> Parity::offer(const WantedBlob& wanted, SourceNotes& notes) {
  if (range_source_ != nullptr && notes.beyond_parity.empty()) {
    return nullptr;
  }
  const std::string name = name_of_parity(wanted.blob.digest);
  for (const Path& directory : protection_directories_of(wanted.store, wanted.blob)) {
    const Path own = directory / name;
    if (auto offer = platform::is_regular_file(own) ? offer_with(own, wanted, notes) : nullptr) {
      return offer;
    }
  }
  for (const SizedFile& file : foreign_.called(name)) {
    if (auto offer = offer_with(file.path, wanted, notes)) {
      return offer;
    }
  }
  return nullptr;
}

std::unique_ptr<Offer> Parity::offer_with(const Path& parity_file, const WantedBlob& wanted,
                                          SourceNotes& notes) try {
  constexpr std::size_t kMostCopies = 8;
  const platform::FileInfo work_directory = preview_staging(wanted.store, wanted.blob).directory;
  // No digest vouches for these bytes yet, so they could be those of any file.
  const auto open = [&](const Path& path) {
    auto file = opener_.open(path);
    return file && platform::may_copy_into(work_directory, file->info()) ? std::move(file)
                                                                         : std::nullopt;
  };
  auto file = opener_.open(parity_file);
  auto parity = file ? open_parity(std::move(*file), wanted.blob.digest) : std::nullopt;
  if (!parity) {
    return nullptr;
  }
  auto offer = std::make_unique<ParityOffer>(std::move(*parity), wanted, engine_, range_source_);
  Copies& copies = offer->copies();
  const std::uint64_t size = offer->plan().blob_size;
  const auto own = damaged_file_with_most_to_save(wanted);
  if (auto base = own ? open(*own) : std::nullopt) {
    copies.add(std::move(*base));
    if (*own == wanted.path() && offer->locate_by_checkpoints()) {
      return offer;
    }
    offer->locate();
    if (offer->damage().beyond_parity.empty()) {
      return offer;
    }
  }
  std::vector<SizedFile> others = foreign_.named_by(wanted.blob.digest);
  std::erase_if(
      others, [&](const SizedFile& other) { return other.size == size || other.size < size / 2; });
  std::ranges::move(foreign_.of_size(size), std::back_inserter(others));
  const std::size_t located = copies.count();
  for (const SizedFile& other : others) {
    if (auto copy = copies.count() < kMostCopies ? open(other.path) : std::nullopt) {
      const bool is_first = copies.count() == 0;
      copies.add_if_related(std::move(*copy));
      if (is_first && copies.count() == 1) {
        offer->locate();
      }
    }
  }
  if (copies.count() > std::max<std::size_t>(located, 1)) {
    offer->locate();
  }
  // Most of a blob is better fetched as any download is, which can be resumed.
  const std::uint64_t lacking =
      copies.count() == 0 ? size : total_length(offer->damage().beyond_parity);
  if (lacking == 0 ||
      (lacking <= size / 2 && range_source_ != nullptr && range_source_->may_have(wanted))) {
    return offer;
  }
  notes.beyond_parity = fmt::format(
      "{} of it is damaged, and its parity can repair up to {} of contiguous damage, or less if it "
      "is scattered",
      format_size(copies.count() == 0 ? size : total_length(offer->damage().wrong)),
      format_size(offer->plan().longest_hole()));
  return nullptr;
} catch (const Failure& failure) {
  opener_.note_problem(failure);
  return nullptr;
}

parity::Read read_for_parity(std::shared_ptr<platform::Reader> blob, engine::Engine& engine) {
  return [blob = std::move(blob), &engine](std::span<std::byte> buffer, std::uint64_t offset) {
    const engine::Context& context = engine.context();
    if (context.stop.is_met() || !context.rate.admit(buffer.size(), context.stop)) {
      throw Stopped();
    }
    context.meter.advance(buffer.size());
    engine.count_read(buffer.size());
    return fills_unless_sector_is_bad(
        buffer, [&] { return blob->read(buffer.data(), buffer.size(), offset); });
  };
}

std::optional<parity::ParityFile> open_parity(platform::File file, const Digest& digest) {
  const auto shared = std::make_shared<const platform::File>(std::move(file));
  const auto read = [shared](std::span<std::byte> buffer, std::uint64_t offset) {
    return fills_unless_sector_is_bad(buffer, [&] { return shared->read(buffer, offset); });
  };
  return parity::ParityFile::open(read, shared->info().size(), digest);
}

}  // namespace blobcheck::repair
