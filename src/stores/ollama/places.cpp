#include "stores/ollama/places.h"

#include <boost/algorithm/string/trim.hpp>
#include <boost/tokenizer.hpp>

#include "platform/file.h"
#include "platform/process.h"
#include "base/text.h"
#include "base/units.h"
#include "stores/builder.h"

namespace blobcheck::stores::ollama {
namespace {

constexpr std::string_view kAssignment = "OLLAMA_MODELS=";

// Ollama drops the blanks around the variable, and then the quotes.
std::string as_ollama_reads(std::string_view value) {
  return boost::trim_copy_if(std::string(trimmed(value)), boost::is_any_of("\"'"));
}

void add_if_assigned(std::string_view assignment, std::vector<std::string>& places) {
  if (assignment.starts_with(kAssignment)) {
    if (std::string place = as_ollama_reads(assignment.substr(kAssignment.size()));
        place.starts_with('/')) {
      places.push_back(std::move(place));
    }
  }
}

std::string settings_in(const std::string& path) {
  return platform::read_if_possible(path, kMiB).value_or("");
}

void read_environment_line(const std::string& words, std::vector<std::string>& places) {
  const boost::escaped_list_separator<char> no_escapes("", " \t", "\"'");
  for (const std::string& assignment : boost::tokenizer(words, no_escapes)) {
    add_if_assigned(assignment, places);
  }
}

void read_unit(const std::string& path, std::vector<std::string>& places) {
  const std::string unit = settings_in(path);
  for (const std::string_view line : split(unit, '\n')) {
    const std::size_t equals = line.find('=');
    const std::string_view key = trimmed(line.substr(0, equals));
    const std::string value(trimmed(line.substr(equals + 1)));
    if (key == "Environment") {
      read_environment_line(value, places);
    } else if (key == "EnvironmentFile") {
      const std::string file = settings_in(value.substr(value.starts_with('-') ? 1 : 0));
      for (const std::string_view assignment : split(file, '\n')) {
        add_if_assigned(trimmed(assignment), places);
      }
    }
  }
}

}  // namespace

std::vector<std::string> places_of_service(const std::vector<std::string>& unit_folders) {
  std::vector<std::string> places;
  for (const std::string& folder : unit_folders) {
    read_unit(join_path(folder, "ollama.service"), places);
    Builder drop_ins(join_path(folder, "ollama.service.d"), {});
    for (const platform::Entry& entry : drop_ins.list("")) {
      if (entry.name.ends_with(".conf")) {
        read_unit(drop_ins.path_to(entry.name), places);
      }
    }
  }
  return places;
}

std::vector<std::string> places_of_running_servers(const std::string& proc_folder) {
  std::vector<std::string> places;
  Builder processes(proc_folder, {});
  for (const platform::Entry& entry : processes.list("")) {
    const std::string process = processes.path_to(entry.name);
    if (parse_count(entry.name) && settings_in(join_path(process, "comm")) == "ollama\n") {
      const std::string variables = settings_in(join_path(process, "environ"));
      for (const std::string_view assignment : split(variables, '\0')) {
        add_if_assigned(assignment, places);
      }
    }
  }
  return places;
}

Places usual_places() {
  // Those of the install script, the snap, and distributions' packages.
  Places places{.defaults = {"/usr/share/ollama/.ollama/models", "/var/snap/ollama/common/models",
                             "/var/lib/ollama"}};
  std::vector<std::string> unit_folders{"/etc/systemd/system", "/run/systemd/system",
                                        "/usr/local/lib/systemd/system", "/usr/lib/systemd/system"};
  if (const auto home = platform::home_folder()) {
    places.defaults.insert(places.defaults.begin(), join_path(*home, kHomePlace));
    unit_folders.push_back(join_path(*home, ".config/systemd/user"));
  }
  places.others = places_of_service(unit_folders);
  if (std::string chosen = as_ollama_reads(platform::environment("OLLAMA_MODELS").value_or(""));
      !chosen.empty()) {
    places.others.insert(places.others.end(), places.defaults.begin(), places.defaults.end());
    places.defaults = {std::move(chosen)};
    places.is_chosen = true;
  }
  return places;
}

}  // namespace blobcheck::stores::ollama
