#include "watch/ledger.h"

namespace blobcheck::watch {
namespace {

// A read that only failed does not outweigh one that found wrong bytes in the same file.
void record_failure(TrackedBlob& blob, FailedRead failure) {
  failure.had_wrong_bytes |= blob.failure && blob.failure->had_wrong_bytes &&
                             blob.failure->file.inode == failure.file.inode;
  blob.failure = failure;
}

}  // namespace

template <typename Change>
void Ledger::change(const StorePath& path, TrackedBlob& blob, const Change& apply) {
  if (guard_ != nullptr && blob.file) {
    guard_->forget(*blob.file);
    by_file_.erase({key_of(*blob.file), path});
  }
  apply();
  if (guard_ != nullptr && blob.file) {
    by_file_.emplace(key_of(*blob.file), path);
    if (blob.is_intact()) {
      guard_->vouch_for(*blob.file, blob.path_end);
    }
  }
  if (blob.file && !blob.is_intact()) {
    unsettled_.insert(path);
  } else {
    unsettled_.erase(path);
  }
}

// A file that verified as one blob is wrong as any other, which takes no read to know.
void Ledger::suspect_renamed_files(const StoreView& view) {
  for (std::size_t i = 0; guard_ != nullptr && i < view.blobs.size(); ++i) {
    const std::optional<platform::FileInfo>& file = view.blobs[i].file;
    if (!file) {
      continue;
    }
    const Blob& listed = view.inventory->blobs[i];
    for (auto one = by_file_.lower_bound({key_of(*file), StorePath()});
         one != by_file_.end() && one->first == key_of(*file); ++one) {
      const TrackedBlob& other = blobs_.at(one->second);
      const bool has_its_bytes = other.last_intact && other.last_intact->size == file->size() &&
                                 other.last_intact->mtime_ns == file->identity.mtime_ns;
      if (has_its_bytes && one->second != listed.path &&
          other.digest.algorithm == listed.digest.algorithm && other.digest != listed.digest) {
        blobs_.try_emplace(listed.path, TrackedBlob{.digest = listed.digest})
            .first->second.failure = {file->identity, true};
      }
    }
  }
}

bool Ledger::take(const StoreView& view, Moment seen_at, std::int64_t oldest_ns) {
  suspect_renamed_files(view);
  bool has_changed = false;
  constexpr std::size_t kNowhere = SIZE_MAX;
  for (auto& [path, blob] : blobs_) {
    blob.index = kNowhere;
  }
  for (std::size_t i = 0; i < view.blobs.size(); ++i) {
    const Blob& listed = view.inventory->blobs[i];
    TrackedBlob& blob = blobs_[listed.path];
    blob.index = i;
    blob.path_end = view.blobs[i].path_end;
    blob.was_restored = view.blobs[i].was_restored;
    has_changed |= note(listed.path, view.blobs[i].file, seen_at);
    const std::int64_t since_ns = blob.judgement ? blob.judgement->outcome.since_ns : 0;
    const bool is_outdated =
        blob.is_intact() && (since_ns != 0 ? since_ns : blob.judgement->read_ns) <
                                std::max(oldest_ns, view.blobs[i].doubted_ns);
    if (blob.digest != listed.digest || is_outdated) {
      if (std::exchange(blob.digest, listed.digest) != listed.digest) {
        blob.last_intact.reset();
        blob.failure.reset();
      }
      doubt(listed.path);
      has_changed = true;
    }
    if (const auto& recorded = view.blobs[i].recorded_failure;
        recorded && !blob.is_intact() &&
        recorded->file.inode == view.blobs[i].file->identity.inode) {
      record_failure(blob, *recorded);
    }
  }
  for (auto one = blobs_.begin(); one != blobs_.end();) {
    if (one->second.index == kNowhere) {
      change(one->first, one->second, [&] { one->second.file.reset(); });
      one = blobs_.erase(one);
      has_changed = true;
    } else {
      ++one;
    }
  }
  return has_changed;
}

bool Ledger::note(const StorePath& path, const std::optional<platform::FileInfo>& file,
                  Moment seen_at) {
  TrackedBlob& blob = blobs_.at(path);
  if (seen_at < blob.seen_last) {
    return false;
  }
  blob.seen_last = seen_at;
  const bool is_same = file && blob.file ? file->is_unchanged(*blob.file) : !file && !blob.file;
  if (is_same && !blob.needs_look) {
    return false;
  }
  change(path, blob, [&] {
    blob.needs_look = false;
    if (!is_same) {
      blob.file = file;
      blob.seen_since = Clock::now();
      blob.next_reading = kLongAgo;
      blob.needs_own_task = false;
    }
  });
  return !is_same;
}

void Ledger::judge(const StorePath& path, Judgement judgement) {
  TrackedBlob& blob = blobs_.at(path);
  change(path, blob, [&] { blob.judgement = std::move(judgement); });
  if (blob.is_intact()) {
    blob.last_intact = blob.file->identity;
    blob.failure.reset();
  } else if (const engine::Outcome& outcome = blob.judgement->outcome;
             outcome.status == engine::Outcome::Status::wrong) {
    record_failure(blob, {outcome.info.identity, true});
  } else if (outcome.status == engine::Outcome::Status::unreadable) {
    record_failure(blob, {outcome.info.identity, false});
  }
}

void Ledger::note_repair(const StorePath& path) {
  if (TrackedBlob* const blob = find(path)) {
    blob->failure.reset();
  }
}

void Ledger::doubt(const StorePath& path) {
  TrackedBlob& blob = blobs_.at(path);
  change(path, blob, [&] { blob.judgement.reset(); });
  blob.next_reading = kLongAgo;
}

void Ledger::look_again(const StorePath& path) {
  if (TrackedBlob* const blob = find(path)) {
    change(path, *blob, [&] { blob->needs_look = true; });
    blob->seen_last = Clock::now();
    blob->next_reading = kLongAgo;
  }
}

void Ledger::doubt_those_named(const std::string& name) {
  for (const auto& [path, blob] : blobs_) {
    if (blob.is_intact() && path.text().ends_with(name)) {
      doubt(path);
    }
  }
}

void Ledger::clear() {
  take({}, Clock::now(), 0);
}

TrackedBlob* Ledger::find(const StorePath& path) {
  const auto found = blobs_.find(path);
  return found == blobs_.end() ? nullptr : &found->second;
}

std::optional<StorePath> Ledger::path_of(const HeldOpen& open) const {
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
