#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/bytes.h"
#include "support/faulty_disk.h"
#include "support/ollama_store.h"
#include "verify/check.h"

namespace blobcheck::test {

// The rig's stride, and the size of its largest small blob.
constexpr std::size_t kStride = 8192;

// One run on a store that has been listed.
struct CheckRun {
  CheckRun(stores::Store read, Inventory listing, verify::Scope asked, const engine::Context& run)
      : store(std::move(read)),
        scope(std::move(asked)),
        engine(listing.root, run, verify::name_of_part(store, scope)),
        known(verify::start_with(store, std::move(listing), scope)) {}
  [[nodiscard]] verify::CheckResult check() const { return verify::check(context, known); }

  stores::Store store;
  verify::Scope scope;
  engine::Engine engine;
  verify::Observations known;
  verify::CheckContext context{store, scope, engine};
};

// A store, a state directory and a disk, for one run after another.
class Rig {
 public:
  Rig();

  // Starts a run: only the state directory remembers earlier ones. Valid until the next starts.
  engine::Context begin_run();
  CheckRun list();
  StoreReport check() { return list().check().report; }
  // A run of the engine alone, on the blobs that should hold these contents.
  std::vector<engine::Outcome> inspect_all(const std::vector<std::string>& contents);
  engine::Outcome inspect(const std::string& content) { return inspect_all({content}).at(0); }

  // Writes other bytes where `content` belongs, and sees to it that the file's times show it.
  void overwrite(const std::string& content, std::string_view bytes);
  // From now on, each run is interrupted once it has read this much.
  void interrupt_after(std::uint64_t bytes);
  void choose_kernel_and_jobs(Random& random);
  // The state directory as the next run would see it.
  [[nodiscard]] state::StoreState saved() const { return {state_directory.path(), store.path()}; }
  // In the last run.
  [[nodiscard]] std::uint64_t bytes_read() const { return meter_.done; }

  OllamaStore store;
  Scratch state_directory;
  FaultyDisk disk;
  engine::Settings settings;
  verify::Scope scope;
  std::optional<std::chrono::nanoseconds> deadline;
  bool keeps_state = true;

 private:
  std::stop_source stop_;
  std::uint64_t bytes_served_ = 0;
  std::chrono::seconds last_backdating_{0};
  RateLimiter rate_;
  ThreadPool pool_{128};
  Meter meter_;
  std::optional<state::StoreState> state_;
};

// The kinds of the findings, as in "missing orphan".
std::string kinds_of(const std::vector<Finding>& findings);

}  // namespace blobcheck::test
