#include "repair/damage_scan.h"

#include <algorithm>

#include "engine/zeros.h"
#include "platform/error.h"

namespace blobcheck::repair {
namespace {

constexpr std::size_t kScanChunk = 4 * kMiB;
constexpr std::size_t kMostScannedRuns = 100'000;
// A failing disk takes seconds over each bad sector, so past this many, whole chunks are given up.
constexpr std::size_t kMostProbedSectors = 64;
// Fetching this much more costs about as much as another request.
constexpr std::uint64_t kNearEnoughToJoin = 64 * kKiB;
constexpr std::size_t kMostRequests = 512;

class DamageScanner {
 public:
  DamageScanner(const platform::File& file, engine::Engine& engine, const ByteSink& sink)
      : engine_(engine),
        sink_(sink),
        reader_(open_same_file(file, platform::ReadMode::direct, engine.context().disk)) {}

  DamageScan run(const Ranges& ranges, std::uint64_t size) && {
    const std::uint64_t present = std::min(size, reader_->info().size());
    const Ranges wanted = common(ranges, {{0, present}});
    engine_.context().meter.begin(Activity::reading, total_length(wanted));
    for (const ByteRange& range : wanted) {
      for (std::uint64_t offset = range.offset; offset < range.end(); offset += kScanChunk) {
        const ByteRange chunk{offset, std::min<std::uint64_t>(kScanChunk, range.end() - offset)};
        if (!read(chunk)) {
          read_page_by_page(chunk);
        }
        engine_.context().meter.advance(chunk.length);
      }
    }
    DamageScan found{std::move(zeros_.runs), joined(unreadable_), {present, size - present}};
    if (zeros_.runs_omitted > 0) {
      found.zeros.back().length = zeros_.last_run_end - found.zeros.back().offset;
    }
    return found;
  }

 private:
  // False at a bad sector.
  bool read(ByteRange range) {
    if (!engine_.context().rate.admit(range.length, engine_.context().stop)) {
      throw Stopped();
    }
    std::byte* const memory = buffer_.with_room_for(range.length);
    std::span<const std::byte> bytes;
    try {
      bytes = {memory, reader_->read(memory, range.length, range.offset)};
    } catch (const platform::Error& error) {
      if (error.kind() == ErrorKind::device_fault) {
        return false;
      }
      throw;
    }
    engine_.count_read(bytes.size());
    engine::scan_for_zeros(zeros_, bytes, range.offset, kMostScannedRuns);
    if (sink_) {
      sink_(bytes, range.offset);
    }
    return true;
  }

  void read_page_by_page(ByteRange chunk) {
    for (std::uint64_t offset = chunk.offset; offset < chunk.end();
         offset += platform::kPageBytes) {
      const ByteRange page{offset,
                           std::min<std::uint64_t>(platform::kPageBytes, chunk.end() - offset)};
      if (unreadable_.size() >= kMostProbedSectors) {
        unreadable_.push_back({offset, chunk.end() - offset});
        return;
      }
      if (!read(page)) {
        unreadable_.push_back(page);
      }
    }
  }

  engine::Engine& engine_;
  const ByteSink& sink_;
  std::unique_ptr<platform::Reader> reader_;
  platform::PageBuffer buffer_;
  ZeroMap zeros_;
  Ranges unreadable_;
};

// Only whole blocks of zeros are seen, so the damage may reach into the block on either side.
ByteRange with_margins(ByteRange range, std::uint64_t size) {
  const std::uint64_t start =
      range.offset - std::min<std::uint64_t>(range.offset, engine::kZeroBlockBytes);
  return {start, std::min(size, range.end() + engine::kZeroBlockBytes) - start};
}

}  // namespace

std::unique_ptr<platform::Reader> open_same_file(const platform::File& file,
                                                 platform::ReadMode mode, platform::Disk& disk) {
  auto reader = disk.open(file.path(), mode);
  if (!reader->info().is_same_file(file.info())) {
    throw Failure(fmt::format("{} was replaced while it was being opened", file.path()));
  }
  return reader;
}

DamageScan scan_for_damage(const platform::File& file, std::uint64_t size, engine::Engine& engine,
                           const ByteSink& sink) {
  return scan_ranges_for_damage({{0, size}}, file, size, engine, sink);
}

DamageScan scan_ranges_for_damage(const Ranges& ranges, const platform::File& file,
                                  std::uint64_t size, engine::Engine& engine,
                                  const ByteSink& sink) {
  return DamageScanner(file, engine, sink).run(ranges, size);
}

std::optional<DamageScan> scan_from_checkpoints(const engine::Outcome& judged, std::uint64_t size) {
  const Evidence* const damage = judged.evidence.get();
  if (damage == nullptr || damage->links.empty() || damage->zeros.runs_omitted > 0 ||
      judged.info.size() != size) {
    return std::nullopt;
  }
  return DamageScan{damage->zeros.runs, {}, {size, 0}};
}

Ranges plan_patch(const DamageScan& found, const Ranges& bad_segments, std::uint64_t size) {
  Ranges holes;
  for (const ByteRange& run : found.zeros) {
    holes.push_back(with_margins(run, size));
  }
  holes = joined(holes);
  if (!bad_segments.empty()) {
    // Zeros in a segment that holds are the blob's own.
    holes = without(holes, without({{0, size}}, joined(bad_segments)));
  }
  holes.insert(holes.end(), found.unreadable.begin(), found.unreadable.end());
  holes.push_back(found.missing_tail);
  holes = joined(holes);

  Ranges plan = holes;
  for (const ByteRange& segment : bad_segments) {
    const auto hole = std::partition_point(holes.begin(), holes.end(), [&](const ByteRange& range) {
      return range.end() <= segment.offset;
    });
    // The last segment of a short file ends where its missing tail starts.
    const bool is_explained = hole != holes.end() && (hole->offset < segment.end() ||
                                                      found.missing_tail.offset == segment.end());
    if (!is_explained && segment.offset < size) {
      plan.push_back({segment.offset, std::min(size, segment.end()) - segment.offset});
    }
  }
  std::uint64_t gap = kNearEnoughToJoin;
  for (plan = joined(plan, gap); plan.size() > kMostRequests; plan = joined(plan, gap)) {
    gap *= 2;
  }
  return plan;
}

}  // namespace blobcheck::repair
