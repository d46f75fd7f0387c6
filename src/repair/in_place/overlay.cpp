#include "repair/in_place/overlay.h"

#include <algorithm>
#include <boost/range/iterator_range_core.hpp>
#include <utility>

#include "base/units.h"
#include "engine/patch_proof.h"
#include "platform/safe_path_walk.h"
#include "repair/own_directories.h"
#include "repair/refusal.h"
#include "repair/work_directory.h"

namespace blobcheck::repair {
namespace {

using platform::kPageBytes;

auto interval_of(ByteRange range) {
  return boost::icl::discrete_interval<std::uint64_t>::right_open(range.offset, range.end());
}

ByteRange range_of(const boost::icl::discrete_interval<std::uint64_t>& interval) {
  return {boost::icl::first(interval), boost::icl::length(interval)};
}

template <typename Cover>
Ranges ranges_of(const Cover& cover) {
  Ranges ranges;
  for (const auto& interval : cover) {
    ranges.push_back(range_of(interval));
  }
  return ranges;
}

// Whatever is opened is this.
class DiskOfOneFile final : public platform::Disk {
 public:
  explicit DiskOfOneFile(Draft& draft) : draft_(draft) {}

  std::optional<platform::FileInfo> examine(const Path& /*path*/) override {
    return draft_.open()->info();
  }
  std::unique_ptr<platform::Reader> open(const Path& /*path*/,
                                         platform::ReadMode /*mode*/) override {
    return draft_.open();
  }

 private:
  Draft& draft_;
};

}  // namespace

class Overlay::View final : public platform::Reader {
 public:
  explicit View(Overlay& overlay) : overlay_(overlay) {}

  std::size_t read_some(std::span<std::byte> buffer, std::uint64_t offset) override {
    const Ranges bad = overlay_.read_pages(buffer, offset);
    // The zeros that stand for a bad sector might by chance be right, and it would stay bad.
    for (const ByteRange& sector : bad) {
      std::ranges::fill(buffer.subspan(sector.offset - offset, sector.length), std::byte{'?'});
    }
    return std::min<std::uint64_t>(buffer.size(),
                                   overlay_.size_ - std::min(offset, overlay_.size_));
  }

  [[nodiscard]] platform::FileInfo info() const override {
    platform::FileInfo info = overlay_.target_.info();
    info.identity.size = overlay_.size_;
    return info;
  }

  void sync() override {}
  [[nodiscard]] bool is_direct() const override { return true; }

 private:
  Overlay& overlay_;
};

bool can_be_patched(const Inventory& store, const Blob& blob) {
  try {
    const auto file = platform::link_info_of(store.path_to(blob.path));
    return file && file->type == FileType::regular && file->hard_links == 1 && !blob.is_manifest &&
           !blob.symlink_target;
  } catch (const platform::Error&) {
    return false;
  }
}

std::unique_ptr<Overlay> Overlay::on(const WantedBlob& wanted, engine::Engine& engine) {
  if (!can_be_patched(wanted.store, wanted.blob)) {
    return nullptr;
  }
  auto target =
      directory_holding(wanted.store, wanted.blob.path).open_to_update(wanted.blob.path.name());
  if (target && !target->info().is_unchanged(wanted.judged.info)) {
    throw changed_after_check();
  }
  return target ? std::make_unique<Overlay>(wanted, std::move(*target), engine) : nullptr;
}

// The file is read past the cache, which may hold right bytes that the disk has lost.
Overlay::Overlay(const WantedBlob& wanted, platform::File target, engine::Engine& engine)
    : store_(wanted.store),
      judged_(wanted.judged),
      digest_(wanted.blob.digest),
      parent_(wanted.blob.quarantine_parent),
      target_(std::move(target)),
      directory_info_(open_inside(store_, parent_, platform::Access::change).info()),
      engine_(engine),
      target_reader_(open_same_file(target_, platform::ReadMode::direct, engine.context().disk)) {}

Overlay::~Overlay() {
  try {
    if (const auto work =
            journal_ ? find_own_directory(store_, parent_, kWorkDirectory, platform::Access::change)
                     : std::nullopt) {
      clear_work_name(*work, digest_.file_name() + kPatchSuffix);
      remove_work_directory_if_empty(store_, parent_);
    }
  } catch (const std::exception&) {
    // What stays is a leftover, which the next repair or purge finds.
  }
}

void Overlay::start_empty(std::uint64_t size) {
  outcome_.reset();
  size_ = size;
  is_source_partly_compared_ = false;
  from_source_.clear();
  from_journal_.clear();
  if (journal_) {
    journal_->resize(0);
  }
}

DamageScan Overlay::copy_from(const platform::File& source, std::uint64_t size,
                              bool /*may_share_blocks*/) {
  start_empty(size);
  if (source.info().is_same_file(target_.info())) {
    auto known = scan_from_checkpoints(judged_, size);
    return known ? std::move(*known) : scan_for_damage(source, size, engine_);
  }
  // Only the digest accepts what is read from it, so it need not be the very same file.
  source_ = platform::open_guarded(source.path());
  return compare_with_source({{0, size}});
}

void Overlay::copy_from_intact(const platform::File& source, std::uint64_t size) {
  if (!scan_from_checkpoints(judged_, size)) {
    Draft::copy_from_intact(source, size);
    return;
  }
  start_empty(size);
  source_ = platform::open_guarded(source.path());
  compare_with_source(joined(judged_.evidence->bad_segments));
  is_source_partly_compared_ = true;
}

DamageScan Overlay::compare_with_source(const Ranges& ranges) {
  return scan_ranges_for_damage(ranges, *source_, size_, engine_,
                                [&](std::span<const std::byte> bytes, std::uint64_t offset) {
                                  for (const ByteRange& range : differences(bytes, offset)) {
                                    from_source_ += interval_of(range);
                                  }
                                });
}

void Overlay::write_fetched(std::span<const std::byte> bytes, std::uint64_t offset) {
  const Ranges changed = differences(bytes, offset);
  const std::lock_guard lock(mutex_);
  outcome_.reset();
  if (!changed.empty() && !journal_) {
    refuse_if_given_up(engine_.context().stop);
    const platform::Directory work = make_own_directory(store_, parent_, kWorkDirectory);
    const std::string name = digest_.file_name() + kPatchSuffix;
    clear_work_name(work, name);
    journal_ = work.create(name, platform::Privacy::owner_only);
  }
  for (const ByteRange& range : changed) {
    journal_->write(bytes.subspan(range.offset - offset, range.length), range.offset);
    from_journal_ += interval_of(range);
  }
}

Ranges Overlay::differences(std::span<const std::byte> bytes, std::uint64_t offset) {
  const std::size_t before = offset % kPageBytes;
  const std::size_t length = (before + bytes.size() + kPageBytes - 1) / kPageBytes * kPageBytes;
  platform::PageBuffer memory;
  const std::span pages(memory.with_room_for(length), length);
  const Ranges bad = read_pages(pages, offset - before);
  Ranges changed = common(bad, {{offset, bytes.size()}});
  for (std::size_t at = 0, step = 0; at < bytes.size(); at += step) {
    step = std::min(kPageBytes - (before + at) % kPageBytes, bytes.size() - at);
    if (!std::ranges::equal(bytes.subspan(at, step), pages.subspan(before + at, step))) {
      changed.push_back({offset + at, step});
    }
  }
  return joined(changed);
}

Ranges Overlay::read_target(std::span<std::byte> pages, std::uint64_t offset) {
  try {
    const std::size_t filled = target_reader_->read(pages.data(), pages.size(), offset);
    std::ranges::fill(pages.subspan(filled), std::byte{0});
    return {};
  } catch (const platform::Error& error) {
    if (error.kind() != ErrorKind::device_fault) {
      throw;
    }
    const std::lock_guard lock(mutex_);
    read_fault_ = error.message();
  }
  if (pages.size() == kPageBytes) {
    std::ranges::fill(pages, std::byte{0});
    return {{offset, kPageBytes}};
  }
  const std::size_t half = pages.size() / kPageBytes / 2 * kPageBytes;
  Ranges bad = read_target(pages.first(half), offset);
  std::ranges::copy(read_target(pages.subspan(half), offset + half), std::back_inserter(bad));
  return joined(bad);
}

Ranges Overlay::read_pages(std::span<std::byte> pages, std::uint64_t offset) {
  const Ranges bad = read_target(pages, offset);
  read_changes(pages, offset);
  const std::lock_guard lock(mutex_);
  return bad.empty() ? bad : without(bad, changes());
}

void Overlay::lay_over(const Cover& cover, const platform::File& file, std::span<std::byte> buffer,
                       std::uint64_t offset) const {
  const auto window = interval_of({offset, buffer.size()});
  for (const auto& interval : boost::make_iterator_range(cover.equal_range(window))) {
    const ByteRange range = range_of(interval & window);
    if (file.read(buffer.subspan(range.offset - offset, range.length), range.offset) <
        range.length) {
      throw read_back_differs(file.path());
    }
  }
}

void Overlay::read_changes(std::span<std::byte> buffer, std::uint64_t offset) {
  const std::lock_guard lock(mutex_);
  if (source_) {
    lay_over(from_source_, *source_, buffer, offset);
  }
  if (journal_) {
    lay_over(from_journal_, *journal_, buffer, offset);
  }
}

void Overlay::copy_to(Draft& copy) {
  // A reflink would share a bad sector.
  copy.copy_from(target_, size_, judged_.status != engine::Outcome::Status::unreadable);
  const Ranges changed = common(changes(), {{0, size_}});
  copy.require_room(total_length(changed));
  platform::PageBuffer memory;
  for (const ByteRange& range : changed) {
    for (std::uint64_t at = range.offset; at < range.end(); at += kMiB) {
      if (engine_.context().stop.is_met()) {
        throw Stopped();
      }
      const std::span piece(memory.with_room_for(kMiB),
                            std::min<std::uint64_t>(kMiB, range.end() - at));
      read_changes(piece, at);
      copy.write_fetched(piece, at);
    }
  }
}

Ranges Overlay::changes() const {
  return ranges_of(from_source_ + from_journal_);
}

std::unique_ptr<platform::Reader> Overlay::open() {
  return std::make_unique<View>(*this);
}

const engine::Outcome& Overlay::outcome() {
  if (outcome_) {
    return *outcome_;
  }
  const Evidence* const damage = judged_.evidence.get();
  View view(*this);
  is_proven_by_links_ =
      damage != nullptr && !damage->links.empty() &&
      engine::links_prove_patch(*damage, judged_.info.size(), changes(), view, digest_, engine_);
  // The links are of what the check read, and the page cache may have hidden more damage from it.
  if (is_proven_by_links_ && judged_.was_read_past_cache) {
    return outcome_.emplace(
        engine::Outcome{.status = engine::Outcome::Status::verified, .info = view.info()});
  }
  if (is_proven_by_links_) {
    if (outcome_.emplace(hash_whole()).is_intact()) {
      return *outcome_;
    }
    is_proven_by_links_ = false;
    if (!is_source_partly_compared_) {
      return *outcome_;
    }
  }
  // The checkpoints may have led astray.
  if (std::exchange(is_source_partly_compared_, false)) {
    compare_with_source({{0, size_}});
  }
  return outcome_.emplace(hash_whole());
}

// A local source is read again for the write, and may have changed since the proof.
std::optional<engine::Outcome> Overlay::prove_target() try {
  const platform::FileInfo info = target_.info();
  if (!is_proven_by_links_ ||
      !engine::links_prove_patch(*judged_.evidence, judged_.info.size(), changes(), *target_reader_,
                                 digest_, engine_)) {
    return std::nullopt;
  }
  return engine::Outcome{.status = engine::Outcome::Status::verified, .info = info};
} catch (const platform::Error&) {
  return std::nullopt;
} catch (const Stopped&) {
  return std::nullopt;
}

engine::Outcome Overlay::hash_whole() {
  using Status = engine::Outcome::Status;
  const engine::Context& outer = engine_.context();
  DiskOfOneFile disk(*this);
  ChildEngine prover(
      engine_, store_.root,
      {outer.settings, outer.stop, outer.pool, disk, outer.rate, outer.meter, outer.state});
  engine::Outcome seen = prover.probe(target_.path(), digest_);

  if (seen.status == Status::not_reached) {
    throw Stopped();
  }
  if (seen.status == Status::unreadable) {
    throw platform::Error(platform::Operation::read, target_.path(), seen.obstacle->error);
  }
  if (seen.status != Status::verified && seen.status != Status::mismatch) {
    throw changed_after_check();
  }
  return seen;
}

}  // namespace blobcheck::repair
