// Each worker keeps its lanes full from one shared queue, and hashes them in step. A blob without
// checkpoints is one stream; a blob with them is one stream for each segment.
//
// When the queue runs dry, streams would be left sharing a core while another core idles. So a
// worker that sees an idle one hands over half of its streams, and if it has only one, lets
// another thread do its reading, which then runs on the idle core.
//
// A wide kernel is faster in all, but slower for each stream. So a worker takes more streams than
// the usual kernel has lanes only while all that it has are short and in the page cache, and uses
// the wide kernel only while it has enough of them.

#include "engine/lanes.h"

#include <algorithm>
#include <condition_variable>

#include "engine/stream.h"

namespace blobcheck::engine {
namespace {

using Streams = std::vector<std::unique_ptr<Stream>>;

// Streams at the same offset in their pages would all compete for one set of the core's cache.
constexpr std::size_t kBlocksBetweenStarts = 17;

class StreamQueue {
 public:
  StreamQueue(const std::vector<Task*>& tasks, ReadPass& pass, const JobHooks& hooks)
      : tasks_(tasks), pass_(pass), hooks_(hooks), read_when_done_(pass.bytes_read) {
    for (const Task* const task : tasks) {
      read_when_done_ += task->size();
    }
  }

  // Fills the worker's empty lanes, and waits if it has nothing to do. False when all is done.
  bool top_up(Streams& active, Streams& spare, std::size_t lanes) {
    if (active.size() >= lanes || (!active.empty() && is_dry_)) {
      return true;
    }
    std::unique_lock lock(mutex_);
    while (true) {
      while (active.size() < lanes && take_one(active, spare)) {
      }
      if (!active.empty() || streams_alive_ == 0 || is_abandoned_) {
        return !active.empty();
      }
      ++idle_workers_;
      changed_.wait(lock);
      --idle_workers_;
    }
  }

  [[nodiscard]] bool is_dry() const { return is_dry_; }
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

  // No longer than its share of what is left, if every worker had enough streams to go wide.
  [[nodiscard]] bool is_short(ByteRange range) const {
    const ReadPlan& plan = pass_.plan;
    if (!plan.wide) {
      return false;
    }
    const std::uint64_t left = read_when_done_ - std::min(read_when_done_, pass_.bytes_read.load());
    return range.length <=
           std::max(current_->chain.stride(), left / (plan.workers * plan.wide->fewest_streams));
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
    const bool may_go_wide = is_short(range);
    next_offset_ = end;
    if (end == size) {
      stream.start(std::move(current_), range, may_go_wide);
    } else {
      ++current_->streams_left;
      stream.start(current_, range, may_go_wide);
    }
  }

  const std::vector<Task*>& tasks_;
  ReadPass& pass_;
  const JobHooks& hooks_;
  std::uint64_t read_when_done_;  // About what `bytes_read` will be.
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
  LaneWorker(StreamQueue& queue, const ReadPass& pass, const JobHooks& hooks)
      : queue_(queue), plan_(pass.plan), kernel_(*pass.context.settings.kernel), hooks_(hooks) {}

  void run() {
    while (queue_.top_up(active_, spare_, lanes_wanted())) {
      if (queue_.has_idle_worker()) {
        share_work();
      }
      if (refill_all()) {
        hash_in_step();
      }
    }
  }

 private:
  // One more at a time, since only its first chunk shows whether a stream is in the page cache.
  [[nodiscard]] std::size_t lanes_wanted() const {
    if (!plan_.wide || !std::ranges::all_of(active_, &Stream::suits_wide_lane)) {
      return plan_.lanes;
    }
    return std::clamp(active_.size() + 1, plan_.lanes, plan_.wide->kernel->lanes);
  }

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
    if (lanes_wanted() > active_.size() && !queue_.is_dry()) {
      blocks = std::min(blocks, kBlocksBetweenStarts);
    }
    const bool is_wide = plan_.wide && active_.size() >= plan_.wide->fewest_streams;
    const hash::Kernel& kernel = is_wide ? *plan_.wide->kernel : kernel_;
    for (std::size_t i = 0; i < active_.size(); i += kernel.lanes) {
      kernel.compress(std::span(lanes).subspan(i, std::min(kernel.lanes, active_.size() - i)),
                      blocks);
    }
    for (const auto& stream : active_) {
      stream->consume(blocks);
    }
  }

  StreamQueue& queue_;
  const ReadPlan& plan_;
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
      LaneWorker(queue, pass, hooks).run();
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
