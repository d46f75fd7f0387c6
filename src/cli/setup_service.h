#pragma once

#include "cli/configuration.h"
#include "setup/service_files.h"

// What the service of `setup` runs, and as whom. These throw Failure.
namespace blobcheck::cli {

// Only as much as it takes to find the service.
setup::Service service_of_this_user(const Path& configuration);

setup::Service service_for(const setup::Configuration& configuration,
                           const ConfiguredOptions& configured);

}  // namespace blobcheck::cli
