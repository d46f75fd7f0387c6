#pragma once

#include <vector>

#include "stores/kind.h"

// What systemd gives ollama.service, as a unit of the system or of the user.
namespace blobcheck::stores::ollama {

// Neither this nor `places_of_system_service` touches the user's home.
ServiceSetting setting_of_system_service();
// The user's unit if the system has none, or if only the user's is enabled. Else the system's.
ServiceSetting setting_of_service();

// The store that is set, and those of overridden values, since models may have stayed there.
std::vector<Place> places_of_system_service();
std::vector<Place> places_of_user_service(const Path& home);

}  // namespace blobcheck::stores::ollama
