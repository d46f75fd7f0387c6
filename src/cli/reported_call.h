#pragma once

#include <functional>

#include "cli/options.h"
#include "cli/session.h"

namespace blobcheck::cli {

using Operation = std::function<Report(const operations::Runtime&, const operations::Call&)>;

// Calls the operation with a progress bar, and writes each --report. From then on, SIGINT and
// SIGTERM end the process again.
Report call_and_write_reports(const Operation& operation, const RunOptions& run,
                              const OutputOptions& output, Session& session);

}  // namespace blobcheck::cli
