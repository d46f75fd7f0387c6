#pragma once

#include <functional>

#include "cli/options.h"
#include "cli/session.h"

namespace blobcheck::cli {

const operations::Runtime& make_runtime(const RunOptions& run, Session& session);

using Operation = std::function<Report(const operations::Runtime&, const operations::Call&)>;

// Makes the session's runtime, and calls with a progress bar. From then on, SIGINT and SIGTERM end
// the process again.
void call_with_progress(
    const std::function<void(const operations::Runtime&, const operations::Call&)>& call,
    const RunOptions& run, bool quiet, Session& session);

// The same, and it writes each --report.
Report call_and_write_reports(const Operation& operation, const RunOptions& run,
                              const OutputOptions& output, Session& session);

}  // namespace blobcheck::cli
