#pragma once

#include "cli/options.h"

// Each command is in a file of its name, and gives the exit status.
namespace blobcheck::cli {

int run_check(const Options& options);
int run_repair(const Options& options);
int run_prestart(const Options& options);
int run_quarantine(const Options& given);
int run_merge(const Options& options);
int run_selftest(const Options& options);

// `check` and `repair`, up to the telling.
Report check_stores(const Options& options);
Report repair_stores(const Options& options);

}  // namespace blobcheck::cli
