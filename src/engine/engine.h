#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "engine/job.h"
#include "engine/outcome.h"
#include "engine/settings.h"

namespace blobcheck::engine {

// Holds files against digests. It knows nothing of stores but the folder that paths start from.
class Engine {
 public:
  // `part` names the share of the store that this run covers, if it is not the whole.
  Engine(std::string root, const Context& context, std::string part = {})
      : root_(std::move(root)), context_(context), part_(std::move(part)) {}

  // One outcome for each target.
  std::vector<Outcome> inspect(const std::vector<Target>& targets);
  // Reads any one file once.
  Outcome probe(const std::string& path, const Digest& digest);

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }
  void count_read(std::uint64_t bytes) { bytes_read_ += bytes; }
  // Whether --from-disk may have read a cache after all.
  [[nodiscard]] bool direct_reads_were_refused() const { return direct_reads_were_refused_; }

 private:
  [[nodiscard]] std::string full_path(const Target& target) const;
  platform::Device device_of(const std::string& path, const platform::FileInfo& info);
  // Settles what needs no reading, and then answers false.
  bool needs_reading(Task& task);
  void read(const std::vector<Task*>& tasks);

  std::string root_;
  Context context_;
  std::string part_;
  bool has_had_its_turn_ = false;
  std::uint64_t bytes_read_ = 0;
  std::atomic<bool> direct_reads_were_refused_{false};
  std::mutex mutex_;
  std::map<std::uint64_t, platform::Device> devices_;
};

}  // namespace blobcheck::engine
