#pragma once

#include <atomic>
#include <future>
#include <string>
#include <vector>

#include "domain/inventory.h"
#include "engine/skimmer.h"

namespace blobcheck::verify {

// Skims the first large folder of files named by SHA-256 on the other cores, while a store's reader
// is still finding out what they are. What the inventory then does not ask for is dropped.
class HeadStart {
 public:
  HeadStart(Path root, const engine::Context& context)
      : root_(std::move(root)), engine_(root_, context) {}
  HeadStart(const HeadStart&) = delete;
  HeadStart& operator=(const HeadStart&) = delete;
  ~HeadStart() { end(); }

  // As Reading::on_listed.
  void hear_of(const Path& folder, const std::vector<std::string>& sorted_names);
  // Returns once no thread is at it. Those below come after this.
  void end();

  // Null if it did not get so far. Any thread may ask.
  [[nodiscard]] const engine::Skimmer::Result* result_for(const Blob& blob) const;
  [[nodiscard]] std::uint64_t bytes_read() const { return engine_.bytes_read(); }

 private:
  void work();

  Path root_;
  engine::Engine engine_;
  StorePath folder_;
  std::vector<std::string> names_;
  std::vector<engine::Skimmer::Result> results_;
  std::atomic<std::size_t> next_{0};
  std::atomic<bool> is_over_{false};
  std::vector<std::future<void>> threads_;
};

}  // namespace blobcheck::verify
