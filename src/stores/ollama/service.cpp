#include <algorithm>
#include <array>
#include <map>

#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"
#include "platform/file.h"
#include "platform/process.h"
#include "stores/builder.h"
#include "stores/ollama/locations.h"
#include "stores/ollama/unit_syntax.h"
#include "stores/search.h"

namespace blobcheck::stores::ollama {
namespace {

constexpr const char* kUnit = "ollama.service";

std::string unreadable_settings(const Path& path) {
  return fmt::format("this user cannot read its settings in {}", path);
}

std::string unknown_setting(const std::string& setting) {
  return "blobcheck cannot interpret its setting " + setting;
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

// One instance of systemd: the system's, or a user's.
struct ServiceManager {
  std::vector<Path> unit_directories;  // The first takes precedence.
  Specifiers specifiers;
  std::string working_directory;
};

ServiceManager system_manager() {
  // %h is the manager's home, whatever User= says.
  ServiceManager manager{.specifiers = {{'C', "/var/cache"},
                                        {'E', "/etc"},
                                        {'L', "/var/log"},
                                        {'S', "/var/lib"},
                                        {'h', "/root"},
                                        {'t', "/run"},
                                        {'u', "root"},
                                        {'U', "0"}},
                         .working_directory = "/"};
  // As for systemd's own tools, a colon at its end keeps the usual directories.
  const std::string chosen = platform::environment("SYSTEMD_UNIT_PATH").value_or(":");
  for (const std::string_view directory : split(chosen, ':')) {
    if (!directory.empty()) {
      manager.unit_directories.emplace_back(std::string(directory));
    }
  }
  if (chosen.ends_with(':')) {
    manager.unit_directories.insert(
        manager.unit_directories.end(),
        {"/etc/systemd/system.control", "/run/systemd/system.control", "/run/systemd/transient",
         "/run/systemd/generator.early", "/etc/systemd/system", "/run/systemd/system",
         "/run/systemd/generator", "/usr/local/lib/systemd/system", "/lib/systemd/system",
         "/usr/lib/systemd/system", "/run/systemd/generator.late"});
  }
  return manager;
}

// %S is left out, since systemd 254 moved it.
ServiceManager user_manager(const Path& home) {
  const auto xdg = [&](const char* variable, const char* usual) {
    return Path(platform::environment(variable).value_or((home / usual).string()));
  };
  const Path config = xdg("XDG_CONFIG_HOME", ".config");
  ServiceManager manager{
      .unit_directories = {config / "systemd/user.control", config / "systemd/user",
                           "/etc/xdg/systemd/user", "/etc/systemd/user", "/run/systemd/user",
                           xdg("XDG_DATA_HOME", ".local/share") / "systemd/user",
                           "/usr/local/share/systemd/user", "/usr/share/systemd/user",
                           "/usr/local/lib/systemd/user", "/usr/lib/systemd/user"},
      .specifiers = {{'C', xdg("XDG_CACHE_HOME", ".cache").string()},
                     {'E', config.string()},
                     {'h', home.string()}},
      .working_directory = home.string()};
  for (const auto& [letter, variable] : {std::pair('t', "XDG_RUNTIME_DIR"), {'u', "USER"}}) {
    if (const auto value = platform::environment(variable)) {
      manager.specifiers.emplace(letter, *value);
    }
  }
  return manager;
}

bool is_enabled(const ServiceManager& manager) {
  return std::ranges::any_of(manager.unit_directories, [](const Path& directory) {
    return platform::link_target(directory / "default.target.wants" / kUnit) ||
           platform::link_target(directory / "multi-user.target.wants" / kUnit);
  });
}

class ServiceReader {
 public:
  explicit ServiceReader(ServiceManager manager) : manager_(std::move(manager)) {
    manager_.specifiers.insert({{'n', kUnit}, {'N', "ollama"}, {'p', "ollama"}});
    for (const Path& file : files_of_unit(manager_.unit_directories)) {
      const std::optional<std::string> text = text_of(file);
      if (!text) {
        unit_doubt_ = unreadable_settings(file);
      }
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
    location_ = location_of_store();
  }

  [[nodiscard]] bool has_unit() const { return has_unit_; }

  [[nodiscard]] ServiceSetting setting() const {
    if (!has_unit_) {
      return {.service = kUnit, .variable = kVariable};
    }
    return {location_, unit_doubt_ ? unit_doubt_ : value_doubt_, kUnit, kVariable,
            proxy_variables()};
  }

  [[nodiscard]] std::vector<Location> locations() const {
    std::vector<Location> locations;
    if (has_unit_ && location_) {
      locations.push_back(
          {.path = location_->path, .variable = unit_doubt_ ? "" : location_->variable});
    }
    for (const Path& path : paths_ever_set_) {
      if (path.is_absolute() && std::ranges::count(locations, path, &Location::path) == 0) {
        locations.push_back({.path = path});
      }
    }
    return locations;
  }

 private:
  // Nothing if it cannot be read. An absent file says nothing, nor does a mask.
  static std::optional<std::string> text_of(const Path& path) {
    const auto info = platform::info_if_known(path);
    if (info ? info->type != FileType::regular : !may_exist(path)) {
      return "";
    }
    return platform::read_if_possible(path, kMiB);
  }

  // Sorted.
  static std::vector<Path> files_in(const Path& directory, std::string_view start,
                                    std::string_view end, std::optional<std::string>& doubt) {
    const Builder::Listing listing = Builder(directory, StopCondition()).listing_of({});
    if (listing.fault) {
      doubt = unreadable_settings(directory);
    }
    std::vector<Path> files;
    for (const platform::Entry& entry : listing.entries) {
      const std::string_view name = entry.name;
      if (name.starts_with(start) && name.substr(start.size()).ends_with(end) &&
          (!start.empty() || !name.starts_with('.'))) {
        files.push_back(directory / entry.name);
      }
    }
    std::sort(files.begin(), files.end());
    return files;
  }

  // The unit, and then its drop-ins by name. Of files with one name, only the first counts.
  std::vector<Path> files_of_unit(const std::vector<Path>& directories) {
    const auto home = std::ranges::find_if(
        directories, [](const Path& directory) { return may_exist(directory / kUnit); });
    has_unit_ = home != directories.end() && text_of(*home / kUnit) != "";
    std::map<std::string, Path> drop_ins;
    for (const char* const name : {"ollama.service.d", "service.d"}) {
      for (const Path& directory : directories) {
        for (const Path& file : files_in(directory / name, "", ".conf", unit_doubt_)) {
          drop_ins.try_emplace(file.filename().string(), file);
        }
      }
    }
    std::vector<Path> files;
    if (has_unit_) {
      files.push_back(*home / kUnit);
    }
    for (const auto& [name, file] : drop_ins) {
      files.push_back(file);
    }
    return files;
  }

  std::vector<std::string> words_of(const std::string& setting) {
    std::vector<std::string> words;
    for (const std::string& line : settings_[setting]) {
      std::ranges::move(words_of_setting(line), std::back_inserter(words));
    }
    return words;
  }

  [[nodiscard]] FilledText filled(std::string_view text) const {
    return with_specifiers_filled(text, manager_.specifiers);
  }

  // Go takes the name in upper case, and else the one in lower case.
  [[nodiscard]] std::map<std::string, std::string> proxy_variables() const {
    std::map<std::string, std::string> proxies;
    for (const std::string name : {"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"}) {
      for (const std::string& spelling : {name, lower_case(name)}) {
        if (const auto set = variables_.find(spelling);
            set != variables_.end() && !set->second.empty()) {
          proxies.try_emplace(name, set->second);
        }
      }
    }
    return proxies;
  }

  void set(const std::string& name, const std::string& value) {
    variables_[name] = value;
    if (name == kVariable && !value.empty()) {
      value_doubt_.reset();
      paths_ever_set_.emplace_back(as_ollama_reads(value));
    }
  }

  void read_environment() {
    for (const std::string& word : words_of("Environment")) {
      const std::string name = word.substr(0, word.find('='));
      const FilledText value = filled(word.substr(std::min(name.size() + 1, word.size())));
      if (name == word || value.is_refused || valid_utf8(word) != word) {
        continue;
      }
      set(name, value.text);
      if (!value.is_known && (name == kVariable || name == "HOME") &&
          variables_[kVariable].empty()) {
        value_doubt_ = unknown_setting(word);
      }
    }
  }

  std::vector<Path> files_matching(const std::string& setting) {
    const Path pattern = filled(setting.substr(setting.starts_with('-') ? 1 : 0)).text;
    const std::string name = pattern.filename().string();
    const auto wildcards = std::ranges::count_if(pattern.string(), [](char letter) {
      return letter == '*' || letter == '?' || letter == '[';
    });
    const std::size_t star = name.find('*');
    if (pattern.empty() || wildcards > (star == std::string::npos ? 0 : 1)) {
      value_doubt_ = unknown_setting("EnvironmentFile=" + setting);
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
        if (!text) {
          value_doubt_ = unreadable_settings(file);
        }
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
        unit_doubt_ = "it starts through " + program.string();
      }
    }
    // With these, the server's paths are not ours.
    for (const std::string name : {"RootDirectory", "RootImage", "BindPaths"}) {
      if (!settings_[name].empty()) {
        unit_doubt_ = unknown_setting(name + '=' + settings_[name].back());
      }
    }
  }

  std::optional<Location> location_of_store() {
    const std::string chosen = as_ollama_reads(variables_[kVariable]);
    const std::string& home = variables_["HOME"];
    if (chosen.empty() && home.empty()) {
      return std::nullopt;
    }
    Path path = chosen.empty() ? StorePath(kHomeLocation).under(home) : Path(chosen);
    if (!path.is_absolute()) {
      const std::vector<std::string>& directories = settings_["WorkingDirectory"];
      const std::string directory =
          directories.empty() ? manager_.working_directory : directories.back();
      path = filled(directory.substr(directory.starts_with('-') ? 1 : 0)).text / path;
      if (!path.is_absolute()) {
        value_doubt_ = unknown_setting("WorkingDirectory=" + directory);
        return std::nullopt;
      }
    }
    return Location{.path = path, .variable = chosen.empty() ? "" : kUnit, .is_exclusive = true};
  }

  ServiceManager manager_;
  bool has_unit_ = false;  // Drop-ins without one set nothing.
  std::optional<Location> location_;
  std::vector<Path> paths_ever_set_;
  std::map<std::string, std::vector<std::string>> settings_;
  std::map<std::string, std::string> variables_;
  std::optional<std::string> unit_doubt_;
  std::optional<std::string> value_doubt_;  // A later value of the variable ends it.
};

}  // namespace

ServiceSetting setting_of_system_service() {
  return ServiceReader(system_manager()).setting();
}

ServiceSetting setting_of_service() {
  const ServiceReader system(system_manager());
  const auto home = platform::home_directory();
  if (!home || (system.has_unit() && is_enabled(system_manager()))) {
    return system.setting();
  }
  const ServiceReader user(user_manager(*home));
  const bool is_users = user.has_unit() && (!system.has_unit() || is_enabled(user_manager(*home)));
  return is_users ? user.setting() : system.setting();
}

std::vector<Location> locations_of_system_service() {
  return ServiceReader(system_manager()).locations();
}

std::vector<Location> locations_of_user_service(const Path& home) {
  return ServiceReader(user_manager(home)).locations();
}

}  // namespace blobcheck::stores::ollama
