#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "cli/options.h"

// The options, in the sets that commands share. A bad value throws UsageError.
namespace blobcheck::cli {

// "shani-x2, avx2-x8, libcrypto".
std::string kernel_names();

void add_kind_option(CLI::App& app, Options& options);
void add_engine_options(CLI::App& app, Options& options);
void add_output_options(CLI::App& app, Options& options);
// All that a check takes, the three above included.
void add_check_options(CLI::App& app, Options& options);
void add_repair_options(CLI::App& app, Options& options);

}  // namespace blobcheck::cli
