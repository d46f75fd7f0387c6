#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "selftest/trials.h"

namespace blobcheck::selftest {

struct Setup {
  Path directory;
  std::size_t jobs = 0;                  // 0 is as many as the process may use.
  const hash::Kernel* kernel = nullptr;  // Null is each that this CPU can run.
  std::stop_token stop;
  CheckFunction check = operations::check;
};

// Runs the trials in a scratch directory below `setup.directory`, which it then removes, and tells
// of each in a line. True if none failed. The runtime's state directory is not used. Throws
// Stopped, and Failure if there can be no scratch directory.
bool run_trials(const operations::Runtime& runtime, const std::vector<Trial>& trials,
                const Setup& setup, const std::function<void(const std::string&)>& tell);

}  // namespace blobcheck::selftest
