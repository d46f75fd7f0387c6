#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "cli/options.h"

// The options, in the sets that commands share. A bad value throws UsageError.
namespace blobcheck::cli {

// "shani-x2, avx2-x8, libcrypto".
std::string kernel_names();

// Any number of paths that follow no option.
CLI::Option& add_paths(CLI::App& app, const std::string& name, std::vector<Path>& paths,
                       const std::string& help);

void add_selection_options(CLI::App& app, stores::Selection& selection);
void add_engine_options(CLI::App& app, operations::ReadOptions& reading);
void add_output_options(CLI::App& app, OutputOptions& options);
// All that a check takes, the three above included. The app must have STORE already.
void add_check_options(CLI::App& app, operations::CheckRequest& request, RunOptions& run,
                       OutputOptions& output);
void add_repair_options(CLI::App& app, RepairCommand& command);
void add_protect_options(CLI::App& app, ProtectCommand& command);
void add_prestart_options(CLI::App& app, PrestartCommand& command);
void add_watch_options(CLI::App& app, WatchCommand& command);
void add_seal_options(CLI::App& app, SealCommand& command);

}  // namespace blobcheck::cli
