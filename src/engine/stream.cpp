#include "engine/stream.h"

#include "hash/sha256.h"
#include "platform/error.h"

namespace blobcheck::engine {

void Stream::start(std::shared_ptr<Job> job, ByteRange range, bool is_short) {
  job_ = std::move(job);
  is_short_ = is_short;
  is_open_ = is_wide_ = false;
  end_ = range.end();
  chunk_ = {range.offset, 0};
  unhashed_ = {};
  other_algorithm_.reset();
}

std::shared_ptr<Job> Stream::release() {
  chunks_.stop();
  return std::move(job_);
}

void Stream::open() {
  const ByteRange range{chunk_.offset, end_ - chunk_.offset};
  const bool may_map = job_->task.size() >= pass_.context.settings.smallest_mapped_blob;
  platform::Reader& reader = job_->open_for(range, pass_.context.disk);
  is_wide_ = is_short_ && may_map && chunks_.start_wide(reader, range);
  if (!is_wide_) {
    chunks_.start(reader, range, may_map ? pass_.plan.mapped_chunk_bytes : 0);
  }
  if (!job_->is_sha256()) {
    other_algorithm_.emplace(job_->digest().algorithm, job_->task.size());
  }
  is_open_ = true;
}

bool Stream::take_chunk() {
  const std::uint64_t offset = chunk_.end();
  if (offset < end_) {
    unhashed_ = chunks_.next();
    if (unhashed_.empty()) {
      return false;
    }
  }
  chunk_ = {offset, unhashed_.size()};
  chunk_bytes_ = unhashed_;
  if (const Task& task = job_->task;
      task.target->content_test != nullptr && chunk_.length == task.size()) {
    task.outcome->passed_content_test = task.target->content_test(unhashed_);
  }
  if (other_algorithm_) {
    other_algorithm_->update(unhashed_);
    unhashed_ = {};
  } else if (job_->task.is_scan()) {
    unhashed_ = {};
  } else {
    value_ = job_->chain.value_at(offset);
  }
  return true;
}

void Stream::close_chunk() {
  const bool ends_file = chunk_.end() == job_->task.size();
  if (ends_file && !other_algorithm_ && !job_->task.is_scan()) {
    hash::finish(value_, unhashed_, chunk_.end());
  }
  if (job_->zeros) {
    job_->zeros->note(chunk_bytes_, chunk_.offset);  // Now that hashing has brought them near.
  }
  if (ChunkObserver* const observer = job_->task.target->observer;
      observer != nullptr && chunk_.length > 0) {
    observer->take(chunk_bytes_, chunk_.offset);
  }
  chunks_.require_last_mapping(chunk_.offset);
  if (!other_algorithm_) {
    job_->chain.reach(chunk_, value_);
  } else if (ends_file) {
    job_->other_digest = other_algorithm_->finish();
  }
}

bool Stream::refill() {
  try {
    while (blocks() == 0) {
      if (is_open_) {
        close_chunk();
        if (chunk_.end() == end_) {
          return false;
        }
      } else if (job_->has_failed || (chunk_.offset == end_ && end_ > 0)) {
        return false;  // The latter: an earlier run read it all, and only confirming is left.
      } else {
        open();
      }
      if (job_->has_failed || !take_chunk()) {
        return false;
      }
    }
    return true;
  } catch (const platform::Error&) {
    job_->fail();
  } catch (const FileChanged&) {
    job_->fail();
  }
  return false;
}

}  // namespace blobcheck::engine
