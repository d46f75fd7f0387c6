#include "cli/setup_service.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/crc.hpp>

#include "base/system.h"
#include "platform/ownership.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "platform/user.h"
#include "setup/files.h"
#include "state/store_state.h"

namespace blobcheck::cli {
namespace {

using setup::Service;

// A service sees no variable of the user's shell. These say where a repair may download from, and
// unlike a token or a proxy's login they are no secret.
constexpr std::array kVariablesForService{"HF_ENDPOINT",    "HF_HOME",       "HF_TOKEN_PATH",
                                          "HF_HUB_OFFLINE", "SSL_CERT_FILE", "SSL_CERT_DIR"};

// Nothing if the service would choose the same by itself.
std::optional<Path> state_directory_of(const Service& service) {
  const bool is_named = platform::environment("BLOBCHECK_STATE_DIR").has_value();
  // Every user's `status` looks there, and so do Ollama's pre-start hook and the audit.
  if (service.is_for_system && !is_named) {
    return platform::system_state_directory() / "blobcheck";
  }
  return is_named || platform::environment("XDG_STATE_HOME") ? state::default_state_directory()
                                                             : std::nullopt;
}

// A flag overrides the file, so the command has none for what the file sets.
std::vector<std::string> command_of(const Service& service, const ConfiguredOptions& configured) {
  std::vector<std::string> words{setup::program_for_service().string(), "watch"};
  const auto add = [&](const std::string& name, const std::string& value = "") {
    const OptionSpec* const option = find_option(Command::watch, name);
    const bool is_set = std::ranges::count(configured.given, option, &Options::Given::option) > 0;
    if (value.empty() && std::ranges::count(configured.turned_off, option) == 0) {
      words.push_back(name);
    } else if (!value.empty() && !is_set) {
      words.insert(words.end(), {name, value});
    }
  };
  for (const char* const name : {"--repair", "--protect", "--seal"}) {
    add(name);
  }
  if (service.is_for_system) {
    add("--guard");
    for (const std::string suffix : {"json", "html", "prom"}) {
      add("--report", "/var/lib/blobcheck-reports/watch." + suffix);
    }
  } else {
    add("--notify");
  }
  add("--config", service.configuration.string());
  // `status` must find the history that the service writes.
  if (const auto directory = state_directory_of(service); directory && !configured.watch.no_state) {
    add("--state-dir", platform::absolute_path(*directory).string());
  }
  return words;
}

}  // namespace

Service service_of_this_user(const Path& configuration) {
  const auto home = platform::home_directory();
  if (!home) {
    throw Failure("this user has no home directory to keep a service in; set HOME");
  }
  return {.configuration = configuration,
          .home = *home,
          .user = platform::user_for_service_manager(),
          .is_for_system = kIsLinux && platform::is_administrator()};
}

Service service_for(const setup::Configuration& configuration,
                    const ConfiguredOptions& configured) {
  Service service = service_of_this_user(configuration.file);
  service.command = command_of(service, configured);
  for (const char* const name : kVariablesForService) {
    if (const auto value = platform::environment(name);
        value && value->find('@') == std::string::npos) {
      service.environment[name] = *value;
    }
  }
  // A new version of the program needs a restart too.
  const std::string settings = configuration.text.value_or("") + BLOBCHECK_VERSION;
  boost::crc_32_type checksum;
  checksum.process_bytes(settings.data(), settings.size());
  service.fingerprint = fmt::format("{:08x}", checksum.checksum());
  return service;
}

}  // namespace blobcheck::cli
