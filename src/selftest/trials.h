#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "operations/check.h"
#include "selftest/scratch_store.h"

// What the selftest does to a scratch store, and what a check must then say.
namespace blobcheck::selftest {

using CheckFunction = std::function<Report(
    const operations::Runtime&, const operations::CheckRequest&, const operations::Call&)>;

// This file system cannot stage the trial.
class TrialSkipped : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Stage {
  ScratchStore& store;
  operations::Runtime runtime;
  operations::CheckRequest request;
  operations::Call call;
  const CheckFunction& check;
  std::string measured;           // What the trial has to add to its line, if it passes.
  std::vector<Message> warnings;  // Of the last check.

  // Checks the store, and throws unless that gives this verdict and findings of just these kinds.
  StoreReport expect(Verdict verdict, const std::vector<FindingKind>& kinds);
};

struct Trial {
  std::string name;
  std::string description;
  bool is_for_each_kernel = false;
  std::uint64_t weights_size = 0;
  // Throws if the check did not say what it should.
  std::function<void(Stage&)> run;
};

std::vector<Trial> all_trials();

}  // namespace blobcheck::selftest
