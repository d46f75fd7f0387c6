#pragma once

#include <optional>
#include <string>

#include "base/path.h"

// What a service that runs this program for this user must be told.
namespace blobcheck::platform {

// Where this system has a user's programs keep their settings. Nothing if the user has no home.
std::optional<Path> user_configuration_directory();

// As the service manager takes it: a number, or DOMAIN\name on Windows.
std::string user_for_service_manager();

// Absolute. Nothing if the system does not say.
std::optional<Path> path_of_this_program();

}  // namespace blobcheck::platform
