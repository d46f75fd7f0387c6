#include "selftest/selftest.h"

#include <fmt/core.h>

#include <new>

#include "hash/choice.h"
#include "platform/process.h"
#include "platform/safe_path_walk.h"

namespace blobcheck::selftest {
namespace {

std::vector<const hash::Kernel*> kernels_for(const Trial& trial, const Setup& setup) {
  if (setup.kernel != nullptr) {
    return {setup.kernel};
  }
  if (!trial.is_for_each_kernel) {
    return {&hash::preferred_kernel()};
  }
  std::vector<const hash::Kernel*> kernels;
  for (const hash::Kernel& kernel : hash::available_kernels()) {
    kernels.push_back(&kernel);
  }
  return kernels;
}

class TrialRunner {
 public:
  TrialRunner(const operations::Runtime& runtime, const Setup& setup,
              const platform::Directory& scratch)
      : parts_(runtime.parts()), setup_(setup), scratch_(scratch) {
    parts_.state_directory = scratch.path_to("state");
  }

  // Returns the line to print.
  std::string run(const Trial& trial, const hash::Kernel& kernel) {
    const std::string label =
        fmt::format("{:17}{:13}{}", trial.name, kernel.name, trial.description);
    std::string line;
    try {
      line = "ok      " + label + stage_and_run(trial, kernel);
      ++passed_;
    } catch (const TrialSkipped& reason) {
      ++skipped_;
      line = fmt::format("SKIPPED {}: {}", label, reason.what());
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const Failure& failure) {
      ++failed_;
      line = fmt::format("FAILED  {}: {}", label, failure.message());
    } catch (const std::exception& surprise) {
      ++failed_;
      line = fmt::format("FAILED  {}: {}", label, surprise.what());
    }
    scratch_.remove_tree("models");
    scratch_.remove_tree("state");
    return line;
  }

  [[nodiscard]] bool has_passed() const { return failed_ == 0; }
  [[nodiscard]] std::string summary() const {
    return fmt::format("selftest in {}: {} passed, {} failed, {} skipped", setup_.directory,
                       passed_, failed_, skipped_);
  }

 private:
  // Returns what the trial measured.
  std::string stage_and_run(const Trial& trial, const hash::Kernel& kernel) const {
    ScratchStore store(scratch_, "models", trial.weights_size);
    Stage stage{.store = store,
                .runtime = operations::Runtime(parts_),
                .request = {.stores = {.paths = {store.path()}},
                            .reading = {.jobs = setup_.jobs, .kernel = &kernel}},
                .call = {.stop = setup_.stop},
                .check = setup_.check};
    trial.run(stage);
    return stage.measured;
  }

  operations::Runtime::Parts parts_;
  const Setup& setup_;
  const platform::Directory& scratch_;
  int passed_ = 0;
  int failed_ = 0;
  int skipped_ = 0;
};

}  // namespace

bool run_trials(const operations::Runtime& runtime, const std::vector<Trial>& trials,
                const Setup& setup, const std::function<void(const std::string&)>& print) {
  const platform::Directory parent =
      platform::SafePathWalk(setup.directory).open_directory(platform::Access::write);
  const std::string name = "blobcheck-selftest-" + platform::random_name();
  const platform::Directory scratch = parent.make_child(name, platform::Durability::cached);
  TrialRunner runner(runtime, setup, scratch);
  try {
    for (const Trial& trial : trials) {
      for (const hash::Kernel* const kernel : kernels_for(trial, setup)) {
        const std::string line = runner.run(trial, *kernel);
        if (setup.stop.stop_requested()) {
          throw Stopped();
        }
        print(line);
      }
    }
  } catch (...) {
    parent.remove_tree(name);
    throw;
  }
  parent.remove_tree(name);
  print(runner.summary());
  return runner.has_passed();
}

}  // namespace blobcheck::selftest
