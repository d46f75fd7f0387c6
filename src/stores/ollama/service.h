#pragma once

#include <vector>

#include "stores/kind.h"

// The store that systemd gives ollama.service.
namespace blobcheck::stores::ollama {

// Where systemd looks for the system's units; the first has the last word.
std::vector<Path> system_unit_folders();

ServiceSetting setting_of_service(const std::vector<Path>& unit_folders);

}  // namespace blobcheck::stores::ollama
