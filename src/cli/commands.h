#pragma once

#include "cli/options.h"

// Each command is in a file of its name, and gives the exit status.
namespace blobcheck::cli {

int run_check(const Options& options);
int run_repair(const Options& options);
int run_quarantine(const Options& options);

}  // namespace blobcheck::cli
