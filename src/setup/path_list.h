#pragma once

#include <cstddef>

#include "setup/configuration.h"

// Changes `paths` in the text of a configuration, and leaves every other byte as the user wrote it.
// These touch no file, and throw Failure.
namespace blobcheck::setup {

Configuration with_path(const Configuration& configuration, const Path& path);
// `index` is one of Configuration::paths.
Configuration without_path(const Configuration& configuration, std::size_t index);

}  // namespace blobcheck::setup
