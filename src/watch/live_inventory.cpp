#include "watch/live_inventory.h"

#include "watch/merge.h"
#include "watch/policy.h"

namespace blobcheck::watch {
namespace {

// A read that only failed does not outweigh one that found wrong bytes in the same file.
void record_failed_read(TrackedBlob& blob, FailedRead failure) {
  failure.had_wrong_bytes |= blob.failed_read && blob.failed_read->had_wrong_bytes &&
                             blob.failed_read->file.inode == failure.file.inode;
  blob.failed_read = failure;
}

void forget_result(TrackedBlob& blob) {
  blob.result.reset();
  blob.retry.next_try = kLongAgo;
}

}  // namespace

void LiveInventory::remove_from_indexes(const StorePath& path, TrackedBlob& blob) {
  if (const auto which = std::exchange(blob.queue, std::nullopt)) {
    queues_.at(static_cast<std::size_t>(*which)).erase({blob.retry.next_try, path});
  }
  if (!blob.file) {
    return;
  }
  if (blob.has_verdict()) {
    failed_.erase(path);
  } else {
    --unhashed_;
  }
  if (Guard* const guard = tasks_.guard()) {
    guard->remove_verified(*blob.file);
    by_file_.erase({key_of(*blob.file), path});
  }
}

void LiveInventory::add_to_indexes(const StorePath& path, TrackedBlob& blob) {
  if (!blob.file) {
    return;
  }
  if (blob.hashing == TrackedBlob::Hashing::no) {
    blob.queue = policy::queue_for(blob, tasks_.options(), tasks_.clock());
  }
  if (blob.queue) {
    queues_.at(static_cast<std::size_t>(*blob.queue)).emplace(blob.retry.next_try, path);
  }
  if (!blob.has_verdict()) {
    ++unhashed_;
  } else if (!blob.is_intact()) {
    failed_.insert(path);
  }
  if (Guard* const guard = tasks_.guard()) {
    by_file_.emplace(key_of(*blob.file), path);
    if (blob.is_intact()) {
      guard->add_verified(*blob.file, blob.path_end);
    }
  }
}

void LiveInventory::edit(const StorePath& path, const std::function<void(TrackedBlob&)>& change) {
  if (const auto found = blobs_.find(path); found != blobs_.end()) {
    auto& [key, blob] = *found;
    remove_from_indexes(key, blob);
    change(blob);
    add_to_indexes(key, blob);
  }
}

// A file that verified as one blob is corrupt as any other, which takes no read to know.
void LiveInventory::suspect_renamed_files(StoreScan& scan) const {
  for (std::size_t i = 0; !by_file_.empty() && i < scan.blobs.size(); ++i) {
    const std::optional<platform::FileInfo>& file = scan.blobs[i].file;
    if (!file) {
      continue;
    }
    const Blob& blob = scan.inventory.blobs[i];
    for (auto one = by_file_.lower_bound({key_of(*file), StorePath()});
         one != by_file_.end() && one->first == key_of(*file); ++one) {
      const TrackedBlob& other = blobs_.at(one->second);
      const Digest& digest = listed(other).digest;
      const bool has_its_bytes = other.last_intact && other.last_intact->size == file->size() &&
                                 other.last_intact->mtime_ns == file->identity.mtime_ns;
      if (has_its_bytes && one->second != blob.path && digest.algorithm == blob.digest.algorithm &&
          digest != blob.digest) {
        scan.blobs[i].failed_read = {file->identity, true};
      }
    }
  }
}

bool LiveInventory::take(const Blob& listed, std::size_t index, const ScannedBlob& scanned,
                         Moment seen_at) {
  TrackedBlob& blob = blobs_[listed.path];
  blob.index = index;
  blob.path_end = scanned.path_end;
  blob.was_restored = scanned.was_restored;
  bool has_changed = note_file(listed.path, scanned.file, seen_at);
  has_changed |= std::exchange(blob.use_count, listed.uses.size()) != listed.uses.size();
  blob.scrubbed_ns = std::max(blob.scrubbed_ns, scanned.scrubbed_ns);
  if (blob.is_intact()) {
    const std::int64_t since_ns = blob.result->outcome.since_ns;
    const std::int64_t read_ns = since_ns != 0 ? since_ns : blob.result->read_ns;
    if (read_ns < scanned.doubted_ns) {
      edit(listed.path, forget_result);
      has_changed = true;
    }
  }
  if (scanned.failed_read && !blob.is_intact() &&
      scanned.failed_read->file.inode == scanned.file->identity.inode) {
    record_failed_read(blob, *scanned.failed_read);
  }
  return has_changed;
}

bool LiveInventory::replace(StoreScan& scan, Moment seen_at) {
  suspect_renamed_files(scan);
  const std::shared_ptr<const Inventory> old =
      std::exchange(inventory_, std::make_shared<Inventory>(std::move(scan.inventory)));
  is_lent_ = false;
  inventory_->is_guessed &= !are_names_digests_;
  const std::vector<Blob>& all = inventory_->blobs;
  bool has_changed = old->kind != inventory_->kind || old->blobs.size() != all.size() ||
                     old->referrers.size() != inventory_->referrers.size() ||
                     old->knows_every_use != inventory_->knows_every_use ||
                     outline_of_findings(*old) != outline_of_findings(*inventory_);

  std::vector<bool> is_kept(old->blobs.size());
  for (const Blob& blob : all) {
    if (const TrackedBlob* const known = find(blob.path)) {
      is_kept[known->index] = old->blobs[known->index].digest == blob.digest;
    }
  }
  for (auto one = blobs_.begin(); one != blobs_.end();) {
    if (is_kept[one->second.index]) {
      ++one;
    } else {
      remove_from_indexes(one->first, one->second);
      one = blobs_.erase(one);
      has_changed = true;
    }
  }
  blobs_.reserve(all.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    has_changed |= take(all[i], i, scan.blobs[i], seen_at);
  }
  return has_changed;
}

LiveInventory::Update LiveInventory::merge(StoreScan& scan, Moment seen_at) {
  PartMerge parts(scan.parts, scan.inventory);
  const auto is_absent = [](const ScannedBlob& blob) { return !blob.file; };
  if (std::ranges::any_of(scan.blobs, is_absent) || !parts.fits(*inventory_)) {
    return Update::needs_full_scan;
  }
  suspect_renamed_files(scan);
  bool needs_review = parts.changes_findings_of(*inventory_);
  const std::size_t earlier_entries = inventory_->referrers.size() + inventory_->models.size();
  const std::vector<std::size_t> indices = std::move(parts).apply_to(writable());
  bool has_changed = inventory_->referrers.size() + inventory_->models.size() != earlier_entries;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const Blob& blob = inventory_->blobs[indices[i]];
    has_changed |= take(blob, indices[i], scan.blobs[i], seen_at);
    const TrackedBlob& tracked = *find(blob.path);
    needs_review |= tracked.is_intact() && policy::may_hide_a_fault(blob, tracked);
  }
  if (needs_review) {
    return Update::needs_review;
  }
  return has_changed ? Update::changed : Update::nothing_new;
}

void LiveInventory::clear() {
  StoreScan nothing;
  replace(nothing, kLongAgo);
}

std::shared_ptr<const Inventory> LiveInventory::lend() {
  is_lent_ = true;
  return inventory_;
}

Inventory& LiveInventory::writable() {
  if (std::exchange(is_lent_, false)) {
    inventory_ = std::make_shared<Inventory>(*inventory_);
  }
  return *inventory_;
}

bool LiveInventory::note_file(const StorePath& path, const std::optional<platform::FileInfo>& file,
                              Moment seen_at) {
  TrackedBlob& known = blobs_.at(path);
  if (seen_at < known.seen_last) {
    return false;
  }
  known.seen_last = seen_at;
  const bool is_same = file && known.file ? file->is_unchanged(*known.file) : !file && !known.file;
  if (is_same && !known.may_have_changed) {
    return false;
  }
  edit(path, [&](TrackedBlob& blob) {
    blob.may_have_changed = false;
    if (!is_same) {
      blob.file = file;
      blob.seen_since = tasks_.now();
      blob.retry.next_try = kLongAgo;
      blob.needs_own_task = false;
      blob.scrubbed_ns = 0;
    }
  });
  return !is_same;
}

void LiveInventory::note_result(const StorePath& path, const HashResult& result, bool is_new) {
  using Status = engine::Outcome::Status;
  const engine::Outcome& outcome = result.outcome;
  const Moment now = tasks_.now();
  edit(path, [&](TrackedBlob& blob) {
    blob.hashing = TrackedBlob::Hashing::no;
    blob.result = result;
    if (is_new || !outcome.is_intact()) {
      blob.hashed_at = now;
    }
    if (result.is_inconclusive()) {
      policy::back_off(blob.retry, now);
    } else {
      // A file that has a writer is examined again, to see whether it still has.
      blob.retry = {.next_try = blob.has_verdict() ? now + policy::kQuietTime : kLongAgo};
    }
    if (blob.is_intact()) {
      blob.last_intact = blob.file->identity;
      blob.failed_read.reset();
    } else if (outcome.has_edited_header()) {
      blob.failed_read.reset();
    } else if (outcome.status == Status::mismatch || outcome.status == Status::unreadable) {
      record_failed_read(blob, {outcome.info.identity, outcome.status == Status::mismatch});
    }
  });
}

void LiveInventory::mark_as_possibly_changed(const StorePath& path) {
  edit(path, [&](TrackedBlob& blob) {
    blob.may_have_changed = true;
    blob.seen_last = tasks_.now();
    blob.retry.next_try = kLongAgo;
  });
}

void LiveInventory::forget_results_for(const std::string& name) {
  for (const auto& [path, blob] : blobs_) {
    if (path.text().ends_with(name) && blob.is_intact()) {
      edit(path, forget_result);
    }
  }
}

bool LiveInventory::note_that_names_are_digests() {
  are_names_digests_ = true;
  return inventory_->is_guessed && std::exchange(writable().is_guessed, false);
}

const TrackedBlob* LiveInventory::find(const StorePath& path) const {
  const auto found = blobs_.find(path);
  return found == blobs_.end() ? nullptr : &found->second;
}

std::optional<StorePath> LiveInventory::path_of(const HeldOpen& open) const {
  std::optional<StorePath> path;
  int best_fit = -1;
  for (auto one = by_file_.lower_bound({key_of(open.file), StorePath()});
       one != by_file_.end() && one->first == key_of(open.file); ++one) {
    // A symlink to another blob has that one's path end, but not its name.
    const int fit = (open.path.string().ends_with(blobs_.at(one->second).path_end) ? 2 : 0) +
                    (one->second.name() == open.name() ? 1 : 0);
    if (fit > best_fit) {
      best_fit = fit;
      path = one->second;
    }
  }
  return path;
}

}  // namespace blobcheck::watch
