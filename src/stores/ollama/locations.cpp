#include "stores/ollama/locations.h"

#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/json.h"
#include "platform/directory.h"
#include "platform/error.h"
#include "platform/file.h"
#include "platform/process.h"
#include "stores/builder.h"

namespace blobcheck::stores::ollama {
namespace {

// Empty if it cannot be read.
std::string start_of_server_log(const Path& home) {
  try {
    const Path directory = kIsWindows ? platform::user_state_directory().value_or(home) / "Ollama"
                                      : home / ".ollama" / "logs";
    return platform::Directory::open(directory).read_start("server.log", 64 * kKiB).value_or("");
  } catch (const platform::Error&) {
    return {};
  }
}

constexpr std::string_view kAssignment = "OLLAMA_MODELS=";

void add_if_assigned(std::string_view assignment, std::vector<Path>& locations) {
  if (assignment.starts_with(kAssignment)) {
    if (Path location = as_ollama_reads(assignment.substr(kAssignment.size()));
        location.is_absolute()) {
      locations.push_back(std::move(location));
    }
  }
}

std::string settings_in(const Path& path) {
  return platform::read_if_possible(path, kMiB).value_or("");
}

}  // namespace

std::string as_ollama_reads(std::string_view value) {
  value = trimmed(value);
  value = value.substr(0, value.find_last_not_of("\"'") + 1);
  return std::string(value.substr(std::min(value.find_first_not_of("\"'"), value.size())));
}

std::vector<Path> locations_of_running_servers(const Path& proc_directory,
                                               const StopCondition& stop) {
  std::vector<Path> locations;
  Builder processes(proc_directory, stop);
  for (const platform::Entry& entry : processes.list({})) {
    processes.stop_if_overdue();
    const Path process = proc_directory / entry.name;
    if (parse_count(entry.name) && settings_in(process / "comm") == "ollama\n") {
      const std::string variables = settings_in(process / "environ");
      for (const std::string_view assignment : split(variables, '\0')) {
        add_if_assigned(assignment, locations);
      }
    }
  }
  return locations;
}

std::vector<Location> usual_locations() {
  const std::string chosen = as_ollama_reads(platform::environment(kVariable).value_or(""));
  std::vector<Location> locations;
  if (!chosen.empty()) {
    locations.push_back({.path = chosen, .variable = kVariable, .is_exclusive = true});
  }
  if (const auto home = platform::home_directory()) {
    locations.push_back(
        {.path = StorePath(kHomeLocation).under(*home), .is_default = chosen.empty()});
  }
  if (!kIsLinux) {
    return locations;
  }
  // Those of the install script, the snap, and distributions' packages.
  for (const char* const path :
       {"/usr/share/ollama/.ollama/models", "/var/snap/ollama/common/models", "/var/lib/ollama"}) {
    locations.push_back({.path = path, .is_default = chosen.empty()});
  }
  return locations;
}

std::optional<std::string> location_in_server_log(std::string_view log) {
  constexpr std::string_view kKey = " OLLAMA_MODELS:";
  for (const std::string_view line : split(log, '\n')) {
    const std::size_t key = line.find(kKey, line.find("server config"));
    if (key == std::string_view::npos) {
      continue;
    }
    // The value may have spaces. The next variable is one of Ollama's too, since they are sorted.
    const std::string_view rest = line.substr(key + kKey.size());
    const std::size_t end = rest.find(" OLLAMA_");
    // Go quotes as JSON does, but for control characters.
    const auto value = formats::parse_json(fmt::format("\"{}\"", rest.substr(0, end)));
    if (end != std::string_view::npos && value.is_string()) {
      return value.text;
    }
  }
  return std::nullopt;
}

std::vector<Location> locations_of_desktop_app(const Path& home) {
  const Path location = location_in_server_log(start_of_server_log(home)).value_or("");
  if (!location.is_absolute()) {
    return {};
  }
  return {{.path = location, .variable = "the Ollama app's Model location"}};
}

}  // namespace blobcheck::stores::ollama
