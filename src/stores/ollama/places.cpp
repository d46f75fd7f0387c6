#include "stores/ollama/places.h"

#include <boost/algorithm/string/trim.hpp>

#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "platform/file.h"
#include "platform/process.h"
#include "stores/builder.h"

namespace blobcheck::stores::ollama {
namespace {

constexpr std::string_view kAssignment = "OLLAMA_MODELS=";

void add_if_assigned(std::string_view assignment, std::vector<Path>& places) {
  if (assignment.starts_with(kAssignment)) {
    if (Path place = as_ollama_reads(assignment.substr(kAssignment.size())); place.is_absolute()) {
      places.push_back(std::move(place));
    }
  }
}

std::string settings_in(const Path& path) {
  return platform::read_if_possible(path, kMiB).value_or("");
}

}  // namespace

std::string as_ollama_reads(std::string_view value) {
  return boost::trim_copy_if(std::string(trimmed(value)), boost::is_any_of("\"'"));
}

std::vector<Path> places_of_running_servers(const Path& proc_directory, const StopCondition& stop) {
  std::vector<Path> places;
  Builder processes(proc_directory, stop);
  for (const platform::Entry& entry : processes.list({})) {
    processes.stop_if_overdue();
    const Path process = proc_directory / entry.name;
    if (parse_count(entry.name) && settings_in(process / "comm") == "ollama\n") {
      const std::string variables = settings_in(process / "environ");
      for (const std::string_view assignment : split(variables, '\0')) {
        add_if_assigned(assignment, places);
      }
    }
  }
  return places;
}

std::vector<Place> usual_places() {
  const std::string chosen = as_ollama_reads(platform::environment(kVariable).value_or(""));
  std::vector<Place> places;
  if (!chosen.empty()) {
    places.push_back({.path = chosen, .variable = kVariable, .is_the_only_one = true});
  }
  if (const auto home = platform::home_directory()) {
    places.push_back({.path = StorePath(kHomePlace).under(*home), .is_default = chosen.empty()});
  }
  if (!kIsLinux) {
    return places;
  }
  // Those of the install script, the snap, and distributions' packages.
  for (const char* const path :
       {"/usr/share/ollama/.ollama/models", "/var/snap/ollama/common/models", "/var/lib/ollama"}) {
    places.push_back({.path = path, .is_default = chosen.empty()});
  }
  return places;
}

}  // namespace blobcheck::stores::ollama
