#pragma once

#include <string>
#include <vector>

#include "stores/kind.h"

// Where Ollama keeps its store.
namespace blobcheck::stores::ollama {

constexpr const char* kHomePlace = ".ollama/models";

Places usual_places();

// What the unit files in these folders, their drop-ins and their environment files give
// ollama.service for OLLAMA_MODELS. Overridden values too, since a store may have stayed there.
std::vector<std::string> places_of_service(const std::vector<std::string>& unit_folders);

// OLLAMA_MODELS of each `ollama` process whose environment this user may read.
std::vector<std::string> places_of_running_servers(const std::string& proc_folder);

}  // namespace blobcheck::stores::ollama
