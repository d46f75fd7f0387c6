#pragma once

#include <functional>
#include <string>
#include <vector>

#include "selftest/trials.h"

namespace blobcheck::selftest {

// Runs the trials in a scratch folder below `folder`, which it then removes, and tells of each in a
// line. True if none failed. Of `options`, only the kernel and the jobs count.
bool run_trials(const std::vector<Trial>& trials, const std::string& folder, const Options& options,
                const CheckFunction& check, const std::function<void(const std::string&)>& tell);

}  // namespace blobcheck::selftest
