// Each write replaces corrupt bytes with correct ones, so a cut at any point leaves a file that is
// no worse than it was, and whose next repair has less to do.

#include "repair/in_place/overwrite.h"

#include <algorithm>

#include "engine/zeros.h"
#include "hash/hasher.h"
#include "platform/ownership.h"
#include "platform/range_reader.h"
#include "platform/safe_path_walk.h"
#include "repair/own_directories.h"
#include "repair/quarantine/quarantine.h"
#include "repair/quarantine/record.h"

namespace blobcheck::repair {
namespace {

constexpr const char* kChangedSincePatch =
    "the file has changed since these bytes were overwritten, so they cannot be put back";
constexpr std::uint64_t kPieceBytes = kMiB;
constexpr std::size_t kMostPatchedRanges = 50'000;  // So that the record can be read again.

template <typename Visit>
void for_each_piece(const Ranges& ranges, std::uint64_t length, const Visit& visit) {
  for (const ByteRange& range : ranges) {
    for (std::uint64_t at = range.offset, end = 0; at < range.end(); at = end) {
      end = std::min(range.end(), (at / length + 1) * length);
      visit(ByteRange{at, end - at});
    }
  }
}

Ranges below(const Ranges& ranges, std::uint64_t size) {
  return common(ranges, {{0, size}});
}

void append(Ranges& ranges, ByteRange range) {
  if (!ranges.empty() && ranges.back().end() == range.offset) {
    ranges.back().length += range.length;
  } else {
    ranges.push_back(range);
  }
}

struct Change {
  Ranges ranges;  // Below `size`.
  std::uint64_t size = 0;
  std::function<void(std::span<std::byte>, std::uint64_t offset)> read;
};

class Overwriter {
 public:
  Overwriter(const platform::File& target, platform::Disk& disk, const StopCondition& stop)
      : target_(target),
        before_(target.info()),
        stop_(stop),
        reader_(open_same_file(target, platform::ReadMode::direct, disk)) {}

  // Of the bytes that the disk has there, joined.
  Digest digest_of(const Ranges& ranges) {
    hash::Hasher hasher(Algorithm::sha256, 0);
    for_each_piece(ranges, kPieceBytes,
                   [&](ByteRange piece) { hasher.update(reader_.read(piece)); });
    return hasher.finish();
  }

  StorePath save(const Change& change, const Quarantine& quarantine, QuarantineRecord record,
                 const StorePath& parent) {
    kept_ = {.old_size = before_.size(), .new_size = change.size, .written = digest_of_new(change)};
    Ranges lost = change.ranges;
    lost.push_back({change.size, before_.size() - std::min(change.size, before_.size())});
    return quarantine.keep_bytes(
        std::move(record), parent, [&](const platform::File& file, QuarantineRecord& filled) {
          for_each_piece(joined(lost), kPieceBytes,
                         [&](ByteRange piece) { save_piece(piece, file); });
          if (kept_.saved.size() + kept_.zeros.size() > kMostPatchedRanges) {
            throw Refusal(
                "it is damaged in too many separate ranges to be repaired in place; repair it "
                "without --in-place");
          }
          platform::inherit_access(file, before_, before_);
          filled.overwritten = kept_;
        });
  }

  void write(const Change& change) {
    refuse_if_given_up(stop_);
    if (!target_.info().is_unchanged(before_)) {
      throw changed_after_check();
    }
    try {
      for_each_new_piece(change, [&](std::span<const std::byte> bytes, std::uint64_t offset) {
        refuse_if_given_up(stop_);
        target_.write(bytes, offset);
      });
      if (change.size != before_.size()) {
        target_.resize(change.size);
      }
      target_.sync();
      if (digest_of(change.ranges) != kept_.written) {
        throw read_back_differs(target_.path());
      }
    } catch (const Failure& failure) {
      throw HalfPatched(failure.message());
    }
  }

 private:
  // No digest covers the very read that is then written, so it is made twice.
  void require_same(std::span<const std::byte> first, std::span<const std::byte> second) const {
    if (!std::ranges::equal(first, second)) {
      throw read_back_differs(target_.path());
    }
  }

  void for_each_new_piece(const Change& change, const ByteSink& take) const {
    std::vector<std::byte> buffer(2 * kPieceBytes);
    for_each_piece(change.ranges, kPieceBytes, [&](ByteRange piece) {
      const std::span bytes(buffer.data(), piece.length);
      const std::span again(buffer.data() + kPieceBytes, piece.length);
      change.read(bytes, piece.offset);
      change.read(again, piece.offset);
      require_same(bytes, again);
      take(bytes, piece.offset);
    });
  }

  [[nodiscard]] Digest digest_of_new(const Change& change) const {
    hash::Hasher hasher(Algorithm::sha256, 0);
    for_each_new_piece(change, [&](auto bytes, std::uint64_t) { hasher.update(bytes); });
    return hasher.finish();
  }

  void save_piece(ByteRange piece, const platform::File& file) {
    if (stop_.is_met()) {
      throw Stopped();
    }
    std::span<const std::byte> bytes;
    try {
      bytes = reader_.read(piece);
      const std::vector first(bytes.begin(), bytes.end());
      bytes = reader_.read(piece);
      require_same(first, bytes);
    } catch (const platform::Error& error) {
      if (error.kind() != ErrorKind::device_fault) {
        throw;
      }
      if (piece.length > platform::kPageBytes) {
        for_each_piece({piece}, platform::kPageBytes,
                       [&](ByteRange page) { save_piece(page, file); });
        return;
      }
      // Unless it keeps failing, it may hold what is to be kept.
      bytes = read_again(piece);
    }
    const ByteRange present{piece.offset, bytes.size()};
    for_each_piece({present}, platform::kPageBytes, [&](ByteRange page) {
      const auto part = bytes.subspan(page.offset - piece.offset, page.length);
      if (!is_all_zero(part)) {
        file.write(part, saved_bytes_);
        saved_bytes_ += part.size();
      }
      append(is_all_zero(part) ? kept_.zeros : kept_.saved, page);
    });
    if (present.length < piece.length) {
      append(kept_.zeros, {present.end(), piece.length - present.length});
    }
  }

  std::span<const std::byte> read_again(ByteRange page) {
    try {
      return reader_.read(page);
    } catch (const platform::Error&) {
      return {};
    }
  }

  const platform::File& target_;
  const platform::FileInfo before_;
  const StopCondition& stop_;
  platform::RangeReader reader_;
  Overwritten kept_;
  std::uint64_t saved_bytes_ = 0;
};

// Reads a file's old bytes from where quarantine has them, joined.
auto reader_of(const Overwritten& old, const platform::File& file) {
  std::vector<std::uint64_t> starts{0};
  for (const ByteRange& range : old.saved) {
    starts.push_back(starts.back() + range.length);
  }
  if (file.info().size() != starts.back()) {
    throw Refusal(kDamagedRecord);
  }
  return [&old, &file, starts](std::span<std::byte> buffer, std::uint64_t offset) {
    std::ranges::fill(buffer, std::byte{0});
    auto range = std::ranges::upper_bound(old.saved, offset, {}, &ByteRange::end);
    for (; range != old.saved.end() && range->offset < offset + buffer.size(); ++range) {
      const std::uint64_t from = std::max(offset, range->offset);
      const std::uint64_t to = std::min(offset + buffer.size(), range->end());
      const auto index = static_cast<std::size_t>(range - old.saved.begin());
      (void)file.read(buffer.subspan(from - offset, to - from),
                      starts[index] + from - range->offset);
    }
  };
}

}  // namespace

void apply_overlay(const WantedBlob& wanted, Overlay& overlay, Finding& finding,
                   const engine::Context& context) {
  const Blob& blob = wanted.blob;
  if (!overlay.target().info().is_unchanged(wanted.judged.info)) {
    throw changed_after_check();
  }
  const Change change{below(overlay.changes(), overlay.size()), overlay.size(),
                      std::bind_front(&Overlay::read_changes, &overlay)};
  const Quarantine quarantine(wanted.store, context.stop);
  Overwriter overwriter(overlay.target(), context.disk, context.stop);
  const StorePath kept = overwriter.save(change, quarantine, record_for(blob, blob.path, finding),
                                         blob.quarantine_parent);
  quarantine.take_by_product(blob, finding);
  overwriter.write(change);
  forget_restore(wanted.store, blob, wanted.judged.info);
  finding.quarantined_to = kept;
  finding.repaired = true;
}

const QuarantinedFile* interrupted_patch_of(const Blob& blob,
                                            std::span<const QuarantinedFile> quarantined) {
  constexpr std::int64_t kClockTickNs = 20'000'000;  // By which file times may lag.
  const QuarantinedFile* last = nullptr;
  for (const QuarantinedFile& item : quarantined) {
    if (item.digest == blob.digest && item.record && item.record->path == blob.path) {
      last = &item;
    }
  }
  if (!blob.plain || last == nullptr || !last->file || !last->record->overwritten ||
      last->record->kind == name_of(FindingKind::orphan)) {
    return nullptr;
  }
  const bool has_ended = std::ranges::any_of(blob.plain->recorded, [&](const FileIdentity& file) {
    return file.mtime_ns > last->time_ns - kClockTickNs;
  });
  return has_ended ? nullptr : last;
}

bool only_finishes(const QuarantinedFile& patch, const Inventory& store, Overlay& overlay) {
  const Overwritten& old = patch.record.value().overwritten.value();
  const std::uint64_t size = overlay.target().info().size();
  if (size < std::min(old.old_size, old.new_size) || size > std::max(old.old_size, old.new_size)) {
    return false;
  }
  Ranges wrong = below(overlay.changes(), std::min(size, overlay.size()));
  wrong.push_back({overlay.size(), size - std::min(size, overlay.size())});
  wrong = joined(wrong);
  if (!without(without(wrong, old.saved), old.zeros).empty()) {
    return false;
  }
  const platform::File saved = platform::open_guarded(store.path_to(patch.path()));
  const auto read_old = reader_of(old, saved);
  bool is_explained = true;
  for_each_piece(wrong, kPieceBytes, [&](ByteRange piece) {
    std::vector<std::byte> now(piece.length);
    std::vector<std::byte> before(piece.length);
    is_explained &= overlay.target().read(now, piece.offset) == piece.length;
    read_old(before, piece.offset);
    std::vector<std::byte> right = before;
    overlay.read_changes(right, piece.offset);
    for (std::size_t i = 0; i < now.size(); ++i) {
      is_explained &= now[i] == before[i] || now[i] == right[i];
    }
  });
  return is_explained;
}

std::string undo_overwrite(const Inventory& store, const QuarantinedFile& item,
                           const StopCondition& stop) {
  QuarantineRecord record = item.record.value();
  const Overwritten old = record.overwritten.value();
  const platform::Directory kept =
      find_own_directory(store, item.parent, kQuarantineDirectory, platform::Access::change)
          .value();
  const platform::File saved = platform::open_guarded(store.path_to(item.path()));
  // Whoever owns the quarantine can write a record, and must not get root to write to another's
  // file.
  const auto target =
      directory_holding(store, record.path, kept.info()).open_to_update(record.path.name());
  if (!target || target->info().size() != old.new_size ||
      !platform::may_change_on_word_of(kept.info(), target->info())) {
    throw Refusal(kChangedSincePatch);
  }
  Ranges ranges = old.saved;
  ranges.insert(ranges.end(), old.zeros.begin(), old.zeros.end());
  ranges = joined(ranges);
  platform::Disk disk;
  Overwriter overwriter(*target, disk, stop);
  if (overwriter.digest_of(below(ranges, old.new_size)) != old.written) {
    throw Refusal(kChangedSincePatch);
  }
  const Change change{below(ranges, old.old_size), old.old_size, reader_of(old, saved)};
  record.kind = name_of(FindingKind::orphan);
  record.message = "`quarantine restore` took these bytes out; running it again puts them back";
  const Quarantine quarantine(store, stop);
  overwriter.save(change, quarantine, std::move(record), item.record_parent);
  std::string warning = mark_as_restored(store, item.record_parent, item.digest, target->info());
  overwriter.write(change);
  quarantine.purge(item);
  return warning;
}

}  // namespace blobcheck::repair
