#include "repair/copy/transfer.h"

#include <set>

#include "hash/sha256.h"
#include "platform/safe_path_walk.h"
#include "repair/copy/read_back.h"
#include "repair/copy/source_file.h"
#include "repair/copy/write_behind.h"
#include "repair/own_directories.h"
#include "repair/work_directory.h"

namespace blobcheck::repair {
namespace {

class Transfer {
 public:
  Transfer(CopyJob& job, const FileToCopy& file)
      : job_(job),
        file_(file),
        target_(job.target_of(file)),
        engine_(job.source.root, {job.context.settings, job.stop(), job.context.pool,
                                  job.context.disk, job.context.rate, own_meter_}),
        copy_(job.destination, staged_blob(job, file), engine_, platform::Durability::cached) {}

  void run() {
    const platform::File source = open_source();
    std::uint64_t present = copy_.resume(target_.size);
    if (present == 0 && target_.size > 0 && copy_.start_as_reflink(source)) {
      present = target_.size;
    }
    // What an earlier run wrote may not have outlasted a power cut.
    if (present > 0 && fill_from(present, source)) {
      return;
    }
    job_.context.meter.done = done_before_;
    copy_.discard();
    copy_.resume(target_.size);
    if (!fill_from(0, source)) {
      copy_.discard();
      throw read_back_differs(job_.destination.path_to(file_.to));
    }
  }

 private:
  [[nodiscard]] platform::File open_source() const {
    require_unchanged_source(job_, file_, target_);
    platform::File source = platform::open_guarded(job_.source.path_to(file_.from));
    target_.source.device = source.info().device;  // A FUSE mount may number its files anew.
    target_.source.identity.inode = source.info().identity.inode;
    return source;
  }

  // Gives whether the copy then reads back with the right digest.
  bool fill_from(std::uint64_t start, const platform::File& source) {
    const bool skips_start = start > 0 && digest_stands_for_source(file_, target_);
    if (skips_start) {
      target_.digest = file_.blob->digest;
    }
    ReadBack read_back(copy_, target_.size,
                       skips_start ? target_.digest->algorithm : Algorithm::sha256, job_.context);
    if (start < target_.size) {
      start -= start % platform::kPageBytes;
    }
    WriteBehind writer(copy_.file(), start, job_.context);
    const ByteSink write = [&](std::span<const std::byte> bytes, std::uint64_t offset) {
      const std::uint64_t end = offset + bytes.size();
      if (end > start) {
        writer.append(bytes.subspan(std::max(offset, start) - offset));
      }
      job_.context.meter.done = done_before_ + end;
      read_back.follow_to(std::min(end, writer.written()));
    };
    if (skips_start) {
      if (start < target_.size) {
        const Ranges rest{{start, target_.size - start}};
        if (!scan_ranges_for_damage(rest, source, target_.size, engine_, write)
                 .unreadable.empty()) {
          return false;
        }
      }
    } else {
      read_source(job_, file_, target_, write);
    }
    writer.finish();
    job_.context.meter.done = done_before_ + target_.size;
    if (copy_.file().info().size() != target_.size) {
      return false;
    }
    const bool is_right = read_back.finish() == target_.digest;
    job_.direct_reads_were_refused |=
        !read_back.has_read_the_disk() ||
        engine_.device_of(copy_.file().path(), copy_.file().info()).caches_direct_reads;
    return is_right;
  }

  CopyJob& job_;
  const FileToCopy& file_;
  CopyTarget& target_;
  const std::uint64_t done_before_ = job_.context.meter.done;
  Meter own_meter_;  // The progress bar is for the whole copy.
  engine::Engine engine_;
  StagedCopy copy_;
};

}  // namespace

// Two plain files may have one digest, and must not become hard links.
Digest staging_digest(const FileToCopy& file) {
  const bool is_named_by_digest =
      file.blob != nullptr && file.to.name() == file.blob->digest.file_name();
  return is_named_by_digest ? file.blob->digest : hash::sha256("copy to " + file.to.text());
}

Blob staged_blob(const CopyJob& job, const FileToCopy& file) {
  return {.digest = staging_digest(file),
          .path = file.to,
          .quarantine_parent = job.plan.staging_parent};
}

void require_same_disk(const CopyJob& job) {
  const auto now = platform::info_of(job.destination.root);
  if (!now || now->device != job.device) {
    throw Refusal(fmt::format("{} is no longer there; check that its drive is plugged in",
                              job.destination.root));
  }
}

void stage(CopyJob& job, const FileToCopy& file) {
  if (job.stop().is_met()) {
    throw Stopped();
  }
  require_same_disk(job);
  require_inside(job.destination, file.to.parent());
  (void)directory_holding(job.destination, job.plan.staging_parent / kOwnDirectory);
  Transfer(job, file).run();
}

void clear_half_installed(const CopyJob& job) {
  for (const Leftover& leftover : find_leftovers(job.destination)) {
    if (leftover.name.ends_with(kTreeSuffix) || leftover.name.ends_with(kAliasSuffix)) {
      delete_leftover(job.destination, leftover, job.stop());
    }
  }
}

void clear_staged(const CopyJob& job, const ModelToCopy& model) {
  std::set<std::string> names;
  for (const FileToCopy& file : model.files) {
    names.insert(staging_digest(file).file_name());
  }
  try {
    for (const Leftover& leftover : find_leftovers(job.destination)) {
      if (names.contains(leftover.digest_name())) {
        delete_leftover(job.destination, leftover, job.stop());
      }
    }
  } catch (const Failure&) {
    // They only take up room, and `quarantine list` shows them.
  }
}

}  // namespace blobcheck::repair
