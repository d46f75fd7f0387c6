#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stores/kind.h"

// Ollama's app for Windows and macOS keeps its "Model location" in a database, and hands it to the
// server. So it is taken from the log that the app begins anew at each start.
namespace blobcheck::stores::ollama {

// OLLAMA_MODELS in the first "server config" line.
std::optional<std::string> place_in_server_log(std::string_view log);

std::vector<Place> places_of_desktop_app(const Path& home);

}  // namespace blobcheck::stores::ollama
