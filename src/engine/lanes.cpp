// Each worker keeps its lanes full from one shared queue, and hashes them in step. A blob without
// checkpoints is one stream; a blob with them is one stream for each segment.
//
// When the queue runs dry, streams would be left sharing a core while another core idles. So a
// worker that sees an idle one hands over half of its streams, and if it has only one, lets
// another thread do its reading, which then runs on the idle core.

#include "engine/lanes.h"

#include <algorithm>
#include <condition_variable>

#include "engine/stream.h"

namespace blobcheck::engine {
namespace {

using Streams = std::vector<std::unique_ptr<Stream>>;

class StreamQueue {
 public:
  StreamQueue(const std::vector<Task*>& tasks, ReadPass& pass, const JobHooks& hooks)
      : tasks_(tasks), pass_(pass), hooks_(hooks) {}

  // Fills the worker's empty lanes, and waits if it has nothing to do. False when all is done.
  bool top_up(Streams& active, Streams& spare) {
    if (active.size() == pass_.plan.lanes || (!active.empty() && is_dry_)) {
      return true;
    }
    std::unique_lock lock(mutex_);
    while (true) {
      while (active.size() < pass_.plan.lanes && take_one(active, spare)) {
      }
      if (!active.empty() || streams_alive_ == 0 || is_abandoned_) {
        return !active.empty();
      }
      ++idle_workers_;
      changed_.wait(lock);
      --idle_workers_;
    }
  }

  [[nodiscard]] bool has_idle_worker() const { return idle_workers_ > 0 && is_dry_; }

  // Passes on all but the first `kept` streams.
  void hand_over(Streams& active, std::size_t kept) {
    const std::lock_guard lock(mutex_);
    for (; active.size() > kept; active.pop_back()) {
      handed_over_.push_back(std::move(active.back()));
      is_dry_ = false;
    }
    changed_.notify_all();
  }

  void stream_ended() {
    const std::lock_guard lock(mutex_);
    if (--streams_alive_ == 0) {
      changed_.notify_all();
    }
  }

  // Lets the other workers finish, after one has thrown.
  void abandon() {
    const std::lock_guard lock(mutex_);
    is_abandoned_ = true;
    changed_.notify_all();
  }

  // The job whose last streams were never started, if time ran out in the middle of one.
  std::shared_ptr<Job> cut_job() { return std::move(current_); }

 private:
  bool take_one(Streams& active, Streams& spare) {
    if (!handed_over_.empty()) {
      active.push_back(std::move(handed_over_.back()));
      handed_over_.pop_back();
      if (!spare.empty()) {
        spare.pop_back();  // Or buffers would pile up where streams end.
      }
      return true;
    }
    is_dry_ = is_abandoned_ ||
              (!current_ && (next_task_ == tasks_.size() || !hooks_.may_begin())) ||
              pass_.context.stop.is_met();
    if (is_dry_) {
      return false;
    }
    if (spare.empty()) {
      spare.push_back(std::make_unique<Stream>(pass_));
    }
    start_next(*spare.back());
    active.push_back(std::move(spare.back()));
    spare.pop_back();
    ++streams_alive_;
    return true;
  }

  // Reads ahead stop at the end of a stream, and the disk would idle until the next has begun. The
  // last ones are short, so that all end together.
  [[nodiscard]] std::uint64_t segments_for_next() const {
    constexpr std::uint64_t kMostSegmentsInStream = 16;
    if (current_->mode != platform::ReadMode::direct || pass_.context.stop.deadline()) {
      return 1;
    }
    const std::uint64_t left = (current_->task.size() - next_offset_) / current_->chain.stride();
    return std::clamp<std::uint64_t>(left / (2 * pass_.plan.workers * pass_.plan.lanes), 1,
                                     kMostSegmentsInStream);
  }

  void start_next(Stream& stream) {
    if (!current_) {
      current_ = hooks_.begin(*tasks_[next_task_++]);
      next_offset_ = current_->resumed_at;
      current_->streams_left = 1;  // Stands for those not started yet.
    }
    const std::uint64_t stride = current_->chain.stride();
    const bool is_split = current_->has_independent_segments() && !pass_.plan.sequential;
    const std::uint64_t size = current_->task.size();
    const std::uint64_t end =
        is_split ? std::min(size, (next_offset_ / stride + segments_for_next()) * stride) : size;
    const ByteRange range{next_offset_, end - next_offset_};
    next_offset_ = end;
    if (end == size) {
      stream.start(std::move(current_), range);
    } else {
      ++current_->streams_left;
      stream.start(current_, range);
    }
  }

  const std::vector<Task*>& tasks_;
  ReadPass& pass_;
  const JobHooks& hooks_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t next_task_ = 0;
  std::shared_ptr<Job> current_;
  std::uint64_t next_offset_ = 0;
  Streams handed_over_;
  std::size_t streams_alive_ = 0;
  bool is_abandoned_ = false;
  std::atomic<bool> is_dry_{false};
  std::atomic<std::size_t> idle_workers_{0};
};

class LaneWorker {
 public:
  LaneWorker(StreamQueue& queue, const hash::Kernel& kernel, const JobHooks& hooks)
      : queue_(queue), kernel_(kernel), hooks_(hooks) {}

  void run() {
    while (queue_.top_up(active_, spare_)) {
      if (queue_.has_idle_worker()) {
        share_work();
      }
      if (refill_all()) {
        hash_in_step();
      }
    }
  }

 private:
  void share_work() {
    if (active_.size() > 1) {
      queue_.hand_over(active_, active_.size() / 2);
    } else {
      active_.front()->read_ahead();
    }
  }

  // False if a stream ended, and so left a lane to fill.
  bool refill_all() {
    const auto ended = std::find_if(active_.begin(), active_.end(),
                                    [](const auto& stream) { return !stream->refill(); });
    if (ended == active_.end()) {
      return true;
    }
    const std::shared_ptr<Job> job = (*ended)->release();
    spare_.push_back(std::move(*ended));
    active_.erase(ended);
    if (--job->streams_left == 0) {
      if (hooks_.ends_slowly(*job)) {
        queue_.hand_over(active_, 0);
      }
      hooks_.end(*job);
    }
    queue_.stream_ended();
    return false;
  }

  void hash_in_step() {
    std::array<hash::Lane, hash::kMaxLanes> lanes{};
    std::size_t blocks = active_.front()->blocks();
    for (std::size_t i = 0; i < active_.size(); ++i) {
      lanes[i] = active_[i]->lane();
      blocks = std::min(blocks, active_[i]->blocks());
    }
    kernel_.compress(std::span(lanes).first(active_.size()), blocks);
    for (const auto& stream : active_) {
      stream->consume(blocks);
    }
  }

  StreamQueue& queue_;
  const hash::Kernel& kernel_;
  const JobHooks& hooks_;
  Streams active_;
  Streams spare_;
};

}  // namespace

void run_in_lanes(const std::vector<Task*>& tasks, ReadPass& pass, const JobHooks& hooks) {
  StreamQueue queue(tasks, pass, hooks);
  // Starting threads takes longer than a few small files do.
  const bool is_light =
      tasks.size() <= 32 &&
      std::none_of(tasks.begin(), tasks.end(), [](Task* task) { return task->is_large; });
  Threads{&pass.context.pool, is_light ? 1 : pass.plan.workers}.run([&] {
    try {
      LaneWorker(queue, *pass.context.settings.kernel, hooks).run();
    } catch (...) {
      queue.abandon();
      throw;
    }
  });
  if (const std::shared_ptr<Job> job = queue.cut_job()) {
    hooks.end(*job);
  }
}

}  // namespace blobcheck::engine
