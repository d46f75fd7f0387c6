#pragma once

#include <optional>
#include <stop_token>

#include "cli/options.h"
#include "operations/runtime.h"

namespace blobcheck::cli {

// What `main` lends a command.
struct Session {
  std::stop_token stop;
  // The command creates it if it needs one, and `main` then checks whether work is stuck in it.
  std::optional<operations::Runtime> runtime;
};

const operations::Runtime& make_runtime(const Options& options, Session& session);

// These return the exit status.
int run_command(const Options& options, Session& session);
int run_setup(const Options& options);
int run_quarantine(const Options& options, Session& session);
int run_status(const Options& options, Session& session);
int run_watch(const Options& options, Session& session);

}  // namespace blobcheck::cli
