#pragma once

#include "cli/options.h"
#include "cli/session.h"

// Each command is in a file of its name, and gives the exit status.
namespace blobcheck::cli {

int run(const CheckCommand& command, Session& session);
int run(const RepairCommand& command, Session& session);
int run(const ProtectCommand& command, Session& session);
int run(const PrestartCommand& command, Session& session);
int run(const WatchCommand& command, Session& session);
int run(const QuarantineCommand& command, Session& session);
int run(const SealCommand& command, Session& session);
int run(const MergeCommand& command, Session& session);
int run(const SelftestCommand& command, Session& session);

// `check` and `repair`, up to the printing.
Report repair_and_write_reports(const RepairCommand& command, Session& session);
Report check_and_write_reports(const CheckCommand& command, Session& session);

}  // namespace blobcheck::cli
