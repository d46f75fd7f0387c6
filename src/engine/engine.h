#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "engine/job.h"
#include "engine/outcome.h"
#include "engine/settings.h"

namespace blobcheck::engine {

// How much may be read. Every file is looked at all the same.
struct Share {
  // From then on no file is begun, though those that were are read to the end.
  std::optional<StopCondition::Clock::time_point> last_start;
  bool only_small_files = false;
};

// Compares files with digests. It knows nothing of stores but the directory that paths start from.
class Engine {
 public:
  struct Hooks {
    // Gets each target's index and outcome as soon as that is known, on any thread.
    std::function<void(std::size_t, const Outcome&)> on_outcome;
    Share share;
    // Asked once all files were looked at. If it says no, none is read.
    std::function<bool()> may_read;
  };

  // `part` names the share of the store that this run covers, if it is not the whole.
  Engine(Path root, Context context, std::string part = {})
      : root_(std::move(root)), context_(std::move(context)), part_(std::move(part)) {}

  // One outcome for each target.
  std::vector<Outcome> inspect(const std::vector<Target>& targets, const Hooks& hooks = {});
  // Reads any one file once.
  Outcome probe(const Path& path, const Digest& digest);

  platform::Device device_of(const Path& path, const platform::FileInfo& info);

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }
  void count_read(std::uint64_t bytes) { bytes_read_ += bytes; }
  // Whether --from-disk may have read a cache after all.
  [[nodiscard]] bool direct_reads_were_refused() const { return direct_reads_were_refused_; }
  [[nodiscard]] bool sync_was_refused() const { return sync_was_refused_; }

 private:
  using TaskHook = std::function<void(const Task&)>;

  std::vector<Outcome> inspect_under(const Path& root, const std::vector<Target>& targets,
                                     const Hooks& hooks);
  // Settles what needs no reading, and then answers false.
  bool needs_reading(Task& task, const Path& path);
  void read_in_order(const Path& root, std::vector<Task*> tasks, const Hooks& hooks,
                     const TaskHook& on_judged);
  void read(const Path& root, const std::vector<Task*>& tasks, const Hooks& hooks,
            const TaskHook& on_judged);

  Path root_;
  Context context_;
  std::string part_;
  bool has_moved_cursor_ = false;
  std::atomic<std::size_t> files_begun_{0};
  std::atomic<std::uint64_t> bytes_read_{0};
  std::atomic<bool> direct_reads_were_refused_{false};
  std::atomic<bool> sync_was_refused_{false};
  std::mutex mutex_;
  std::map<std::uint64_t, platform::Device> devices_;
};

}  // namespace blobcheck::engine
