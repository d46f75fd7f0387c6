#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "advice/advice.h"
#include "operations/check.h"
#include "operations/supervisor.h"
#include "verify/check.h"

namespace blobcheck::operations {

// What an operation does with each store.
struct StoreWork {
  // It owns all that it uses.
  std::function<verify::CheckResult(const verify::CheckContext&, verify::Observations)> run;
  advice::Invocation invocation;
  std::vector<Path> record_directories;  // Where `protect --to` may have kept file records.
  // It changes no store, so it can do without the models that were not asked for.
  bool is_read_only = false;
  std::optional<Path> protects_to;
};

engine::Settings settings_for(const ReadOptions& reading);

// What the stores of one call share.
struct CallState {
  CallState(const Runtime& runtime, const Supervisor& supervisor, const Request& request,
            StoreWork store_work);

  const Runtime::Parts parts;
  const StopCondition stop;
  const std::shared_ptr<Meter> meter;
  const engine::Settings settings;
  const verify::Scope scope;
  const StoreWork work;
  const bool keeps_history;
  const std::int64_t began_ns;
  RateLimiter rate;
};

// One store on its way through a call. Each stage runs on another thread, and may never end, so all
// that it uses is shared with it. This object itself belongs to the call's thread.
class StoreJob {
 public:
  StoreJob(std::shared_ptr<CallState> call, stores::Store store);

  // Each starts a stage, which must be over before the next. `start_reading` may be left out,
  // or repeated.
  const std::future<void>& start_listing(Supervisor& supervisor, bool is_only_store);
  const std::future<void>& start_reading(Supervisor& supervisor, const engine::Share& share);
  const std::future<void>& start_finishing(Supervisor& supervisor);

  // Null unless a stage is under way. Takes in the result of one that has ended.
  const std::future<void>* running_stage();
  // Whether it is listed and waits for its next stage.
  bool is_ready();

  [[nodiscard]] const stores::Store& store() const { return store_; }
  // Null unless it is listed and has not begun to read.
  const Inventory* listing();
  [[nodiscard]] bool is_all_read() const { return is_all_read_; }

  struct Result {
    StoreReport report;
    bool is_empty = false;
    std::string state_problem;
    std::vector<std::string> warnings;
  };

  // With a stage still under way, or failed, this is what is known so far.
  Result take_result(const Runtime& runtime);

 private:
  struct Shared;

  const std::future<void>& start(Supervisor& supervisor, std::function<bool(Shared&)> stage);
  void begin_check();
  StoreReport report_so_far(const Runtime& runtime) const;

  stores::Store store_;
  std::shared_ptr<Shared> shared_;
  std::optional<Pending<bool>> running_;
  std::string failure_;
  bool is_all_read_ = false;
  std::optional<Result> result_;
};

}  // namespace blobcheck::operations
