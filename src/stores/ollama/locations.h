#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stores/kind.h"

// Where Ollama keeps its store.
namespace blobcheck::stores::ollama {

constexpr std::string_view kHomeLocation = ".ollama/models";
constexpr const char* kVariable = "OLLAMA_MODELS";

// Ollama drops the blanks around the variable, and then the quotes.
std::string as_ollama_reads(std::string_view value);

std::vector<Location> usual_locations();

// OLLAMA_MODELS of each `ollama` process whose environment this user may read.
std::vector<Path> locations_of_running_servers(const Path& proc_directory,
                                               const StopCondition& stop);

// Ollama's app for Windows and macOS keeps its "Model location" in a database, and hands it to the
// server. So it is taken from the log that the app starts afresh at each start.

// OLLAMA_MODELS in the first "server config" line.
std::optional<std::string> location_in_server_log(std::string_view log);

std::vector<Location> locations_of_desktop_app(const Path& home);

// What systemd gives ollama.service, as a unit of the system or of the user.

// Neither this nor `locations_of_system_service` touches the user's home.
ServiceSetting setting_of_system_service();
// The user's unit if the system has none, or if only the user's is enabled. Else the system's.
ServiceSetting setting_of_service();

// The store that is set, and those of overridden values, since models may have stayed there.
std::vector<Location> locations_of_system_service();
std::vector<Location> locations_of_user_service(const Path& home);

}  // namespace blobcheck::stores::ollama
