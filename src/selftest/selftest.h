#pragma once

#include <functional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include "operations/check.h"
#include "selftest/scratch_store.h"

// Each trial damages a scratch store in one way, and requires a check to report exactly that.
namespace blobcheck::selftest {

using CheckFunction = std::function<Report(const operations::Runtime&, const operations::Request&,
                                           const operations::Call&)>;

// This file system cannot stage the trial.
class TrialSkipped : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Stage {
  ScratchStore& store;
  operations::Runtime runtime;
  operations::Request request;
  operations::Call call;
  const CheckFunction& check;
  std::string measured;  // What the trial has to add to its line, if it passes.

  // Checks the store, and throws unless that gives this verdict and findings of just these kinds.
  StoreReport expect(Verdict verdict, const std::vector<FindingKind>& kinds);
};

struct Trial {
  std::string name;
  std::string description;
  bool is_for_each_kernel = false;
  std::uint64_t weights_size = 0;
  // Throws if the check did not report what it should.
  std::function<void(Stage&)> run;
};

std::vector<Trial> all_trials();

struct Setup {
  Path directory;
  std::size_t jobs = 0;                  // 0 is as many as the process may use.
  const hash::Kernel* kernel = nullptr;  // Null is each that this CPU can run.
  std::stop_token stop;
  CheckFunction check = operations::check;
};

// Runs the trials in a scratch directory below `setup.directory`, which it then removes, and prints
// a line for each. True if none failed. The runtime's state directory is not used. Throws
// Stopped, and Failure if there can be no scratch directory.
bool run_trials(const operations::Runtime& runtime, const std::vector<Trial>& trials,
                const Setup& setup, const std::function<void(const std::string&)>& print);

}  // namespace blobcheck::selftest
