#include "stores/ollama/service.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "base/units.h"
#include "platform/file.h"
#include "platform/process.h"
#include "stores/builder.h"
#include "stores/ollama/places.h"
#include "stores/ollama/unit_syntax.h"

namespace blobcheck::stores::ollama {
namespace {

using Doubt = about_stores::ServiceDoubt;
constexpr const char* kUnit = "ollama.service";

// True also where this user cannot tell.
bool may_be_there(const Path& path) {
  try {
    return platform::info_of(path).has_value();
  } catch (const platform::Error&) {
    return true;
  }
}

bool is_script(const Path& program) {
  try {
    std::array<std::byte, 2> start{};
    (void)platform::File::open_to_read(program).read(start, 0);
    return start == std::array{std::byte{'#'}, std::byte{'!'}};
  } catch (const platform::Error&) {
    return false;
  }
}

class ServiceReader {
 public:
  ServiceSetting read(const std::vector<Path>& unit_folders) && {
    for (const Path& file : files_of_unit(unit_folders)) {
      const std::optional<std::string> text = text_of(file);
      unit_doubt_ = text ? unit_doubt_ : Doubt{Doubt::Cause::closed_file, file};
      for (Assignment& setting : service_settings_in(text.value_or(""))) {
        // An empty value drops those before it.
        if (std::vector<std::string>& values = settings_[setting.name]; setting.value.empty()) {
          values.clear();
        } else {
          values.push_back(std::move(setting.value));
        }
      }
    }
    read_environment();
    read_environment_files();
    unset_variables();
    doubt_what_may_override();
    const std::optional<Place> place = place_of_store();
    return {place, unit_doubt_ ? unit_doubt_ : value_doubt_, kUnit, kVariable};
  }

 private:
  // Nothing if it cannot be read. An absent file says nothing, nor does a mask.
  static std::optional<std::string> text_of(const Path& path) {
    const auto info = platform::info_if_known(path);
    if (info ? info->type != FileType::regular : !may_be_there(path)) {
      return "";
    }
    return platform::read_if_possible(path, kMiB);
  }

  // Sorted.
  static std::vector<Path> files_in(const Path& folder, std::string_view start,
                                    std::string_view end, std::optional<Doubt>& doubt) {
    const Builder::Listing listing = Builder(folder, StopCondition()).listing_of({});
    doubt = listing.fault ? Doubt{Doubt::Cause::closed_file, folder} : doubt;
    std::vector<Path> files;
    for (const platform::Entry& entry : listing.entries) {
      const std::string_view name = entry.name;
      if (name.starts_with(start) && name.substr(start.size()).ends_with(end) &&
          (!start.empty() || !name.starts_with('.'))) {
        files.push_back(folder / entry.name);
      }
    }
    std::sort(files.begin(), files.end());
    return files;
  }

  // The unit, and then its drop-ins by name. Of files with one name, only the first counts.
  std::vector<Path> files_of_unit(const std::vector<Path>& folders) {
    const auto home = std::ranges::find_if(
        folders, [](const Path& folder) { return may_be_there(folder / kUnit); });
    if (home == folders.end() || text_of(*home / kUnit) == "") {
      return {};
    }
    std::map<std::string, Path> drop_ins;
    for (const char* const name : {"ollama.service.d", "service.d"}) {
      for (const Path& folder : folders) {
        for (const Path& file : files_in(folder / name, "", ".conf", unit_doubt_)) {
          drop_ins.try_emplace(file.filename().string(), file);
        }
      }
    }
    std::vector<Path> files{*home / kUnit};
    for (const auto& [name, file] : drop_ins) {
      files.push_back(file);
    }
    return files;
  }

  std::vector<std::string> words_of(const std::string& setting) {
    return words_of_setting(join(settings_[setting], " "));
  }

  void set(const std::string& name, const std::string& value) {
    variables_[name] = value;
    if (name == kVariable && !value.empty()) {
      value_doubt_.reset();
    }
  }

  void read_environment() {
    for (const std::string& word : words_of("Environment")) {
      const std::string name = word.substr(0, word.find('='));
      if (name == word || (name != kVariable && name != "HOME")) {
        continue;
      }
      const auto value = with_specifiers_filled(word.substr(name.size() + 1));
      set(name, value.value_or(""));
      if (!value && variables_[kVariable].empty()) {
        value_doubt_ = {Doubt::Cause::unknown_setting, word};
      }
    }
  }

  std::vector<Path> files_matching(const std::string& setting) {
    const Path pattern =
        with_specifiers_filled(setting.substr(setting.starts_with('-') ? 1 : 0)).value_or("");
    const std::string name = pattern.filename().string();
    const auto wildcards = std::ranges::count_if(pattern.string(), [](char letter) {
      return letter == '*' || letter == '?' || letter == '[';
    });
    const std::size_t star = name.find('*');
    if (pattern.empty() || wildcards > (star == std::string::npos ? 0 : 1)) {
      value_doubt_ = {Doubt::Cause::unknown_setting, "EnvironmentFile=" + setting};
      return {};
    }
    if (!pattern.is_absolute()) {
      return {};
    }
    return wildcards == 0 ? std::vector{pattern}
                          : files_in(pattern.parent_path(), name.substr(0, star),
                                     name.substr(star + 1), value_doubt_);
  }

  // These win over Environment=, wherever they stand.
  void read_environment_files() {
    for (const std::string& setting : settings_["EnvironmentFile"]) {
      for (const Path& file : files_matching(setting)) {
        const std::optional<std::string> text = text_of(file);
        value_doubt_ = text ? value_doubt_ : Doubt{Doubt::Cause::closed_file, file};
        for (const Assignment& variable : variables_in(text.value_or(""))) {
          set(variable.name, variable.value);
        }
      }
    }
  }

  void unset_variables() {
    for (const std::string& word : words_of("UnsetEnvironment")) {
      std::erase_if(variables_, [&](const auto& variable) {
        return word == variable.first || word == variable.first + '=' + variable.second;
      });
    }
  }

  void doubt_what_may_override() {
    if (const std::vector<std::string> command = words_of("ExecStart"); !command.empty()) {
      const std::string& first = command.front();
      const Path program = first.substr(std::min(first.find_first_not_of("@-:+!"), first.size()));
      if (program.filename() != "ollama" || (program.is_absolute() && is_script(program))) {
        unit_doubt_ = {Doubt::Cause::wrapper, program};
      }
    }
    // With these, the server's paths are not ours.
    for (const std::string name : {"RootDirectory", "RootImage", "BindPaths"}) {
      if (!settings_[name].empty()) {
        unit_doubt_ = {Doubt::Cause::unknown_setting, name + '=' + settings_[name].back()};
      }
    }
  }

  std::optional<Place> place_of_store() {
    const std::string chosen = as_ollama_reads(variables_[kVariable]);
    const std::string& home = variables_["HOME"];
    if (chosen.empty() && home.empty()) {
      return std::nullopt;
    }
    Path path = chosen.empty() ? StorePath(kHomePlace).under(home) : Path(chosen);
    if (!path.is_absolute()) {
      const std::vector<std::string>& folders = settings_["WorkingDirectory"];
      const std::string folder = folders.empty() ? "/" : folders.back();
      path = with_specifiers_filled(folder.substr(folder.starts_with('-') ? 1 : 0)).value_or("") /
             path;
      if (!path.is_absolute()) {
        value_doubt_ = {Doubt::Cause::unknown_setting, "WorkingDirectory=" + folder};
        return std::nullopt;
      }
    }
    return Place{.path = path, .is_the_only_one = true};
  }

  std::map<std::string, std::vector<std::string>> settings_;
  std::map<std::string, std::string> variables_;
  std::optional<Doubt> unit_doubt_;
  std::optional<Doubt> value_doubt_;  // A later value of the variable ends it.
};

}  // namespace

std::vector<Path> system_unit_folders() {
  // As for systemd's own tools, a colon at its end keeps the usual folders.
  const std::string chosen = platform::environment("SYSTEMD_UNIT_PATH").value_or(":");
  std::vector<Path> folders;
  for (const std::string_view folder : split(chosen, ':')) {
    if (!folder.empty()) {
      folders.emplace_back(std::string(folder));
    }
  }
  if (chosen.ends_with(':')) {
    folders.insert(
        folders.end(),
        {"/etc/systemd/system.control", "/run/systemd/system.control", "/run/systemd/transient",
         "/run/systemd/generator.early", "/etc/systemd/system", "/run/systemd/system",
         "/run/systemd/generator", "/usr/local/lib/systemd/system", "/lib/systemd/system",
         "/usr/lib/systemd/system", "/run/systemd/generator.late"});
  }
  return folders;
}

ServiceSetting setting_of_service(const std::vector<Path>& unit_folders) {
  return ServiceReader().read(unit_folders);
}

}  // namespace blobcheck::stores::ollama
