#include "selftest/selftest.h"

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "hash/kernel.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "platform/route.h"
#include "platform/terminal.h"
#include "base/escape.h"

namespace blobcheck::cli {
namespace {

struct Tally {
  int passed = 0;
  int failed = 0;
  int skipped = 0;
};

std::vector<std::string> kernels_for(const Trial& trial, const Options& options) {
  std::vector<std::string> names;
  for (const hash::Kernel& kernel : hash::available_kernels()) {
    const bool is_wanted = options.kernel.empty() ? trial.is_for_each_kernel || names.empty()
                                                  : &kernel == hash::find_kernel(options.kernel);
    if (is_wanted) {
      names.emplace_back(kernel.name);
    }
  }
  return names;
}

std::string run_trial(const Trial& trial, const platform::Folder& scratch, Options options,
                      const CheckFunction& check, Tally& tally) {
  const std::string label =
      fmt::format("{:17}{:13}{}", trial.name, options.kernel, trial.description);
  std::string line;
  try {
    ScratchStore store(scratch, "models", trial.weights_size);
    options.stores = {store.path()};
    options.state_dir = scratch.path_to("state");
    Stage stage{store, std::move(options), check};
    trial.run(stage);
    ++tally.passed;
    line = "ok      " + label;
  } catch (const TrialSkipped& reason) {
    ++tally.skipped;
    line = fmt::format("SKIPPED {}: {}", label, reason.what());
  } catch (const std::exception& failure) {
    ++tally.failed;
    line = fmt::format("FAILED  {}: {}", label, failure.what());
  }
  scratch.remove_tree("models");
  scratch.remove_tree("state");
  return line;
}

}  // namespace

bool run_trials(const std::vector<Trial>& trials, const std::string& folder, const Options& options,
                const CheckFunction& check, const std::function<void(const std::string&)>& tell) {
  const std::atomic<bool>& was_interrupted = platform::catch_interrupts();
  const platform::Folder parent = platform::Route(folder).open_folder(platform::Access::write);
  const std::string name = "blobcheck-selftest-" + platform::random_name();
  const platform::Folder scratch = parent.make_child(name, platform::Durability::cached);
  Tally tally;
  try {
    for (const Trial& trial : trials) {
      for (const std::string& kernel : kernels_for(trial, options)) {
        const std::string line = run_trial(
            trial, scratch, {.quiet = true, .jobs = options.jobs, .kernel = kernel}, check, tally);
        if (was_interrupted) {
          throw std::runtime_error("the selftest was interrupted");
        }
        tell(line);
      }
    }
  } catch (...) {
    parent.remove_tree(name);
    throw;
  }
  parent.remove_tree(name);
  tell(fmt::format("selftest in {}: {} passed, {} failed, {} skipped", folder, tally.passed,
                   tally.failed, tally.skipped));
  return tally.failed == 0;
}

int run_selftest(const Options& options) {
  const std::string folder =
      options.stores.empty() ? platform::environment("TMPDIR").value_or("/tmp") : options.stores.front();
  try {
    const auto tell = [](const std::string& line) { platform::print(printable(line) + '\n'); };
    return run_trials(all_trials(), platform::absolute_path(folder), options, check_stores, tell) ? 0 : 1;
  } catch (const std::runtime_error& error) {
    complain(error.what());
    return 1;
  }
}

}  // namespace blobcheck::cli
