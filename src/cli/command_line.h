#pragma once

#include <optional>
#include <span>

#include "cli/options.h"

namespace blobcheck::cli {

// Nothing if the command line asked for help or the version, which is then printed.
// Throws UsageError.
std::optional<Command> parse_command_line(std::span<const char* const> arguments);

}  // namespace blobcheck::cli
