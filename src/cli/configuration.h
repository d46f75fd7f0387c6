#pragma once

#include <vector>

#include "cli/commands.h"
#include "cli/options.h"
#include "setup/configuration.h"

// What config.toml means. Its keys are `paths` and the options of `watch` in the table.
namespace blobcheck::cli {

struct ConfiguredOptions {
  std::vector<Options::Given> given;
  std::vector<const OptionSpec*> turned_off;  // The switches that are false.
  Options watch;                              // With `given` applied.
};

// Throws setup::BadConfiguration for an unknown key or a bad value.
ConfiguredOptions options_in(const setup::Configuration& configuration);

// For a command line that is split and not yet applied: adds to `given` what the file says and the
// flags do not override, and fills `configured_paths`. Throws as above.
void add_configuration(const CommandSpec& command, Options& options, Session& session);

}  // namespace blobcheck::cli
