#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/path.h"

// One description of the service, and its text for each service manager. Nothing here touches a
// file. A name that a format cannot hold throws Failure.
namespace blobcheck::setup {

struct Service {
  std::vector<std::string> command;  // The program comes first, by its absolute path.
  std::map<std::string, std::string> environment;
  Path configuration;
  // Differs if the configuration does, so that the service's file shows when a restart is due.
  std::string fingerprint;
  Path home;
  std::string user;
  bool is_for_system = false;  // Root's, with the guard.
  bool guards_server = false;  // Its paths have the store of Ollama's system service.
};

constexpr const char* kLaunchdLabel = "local.blobcheck.watch";

std::string systemd_unit(const Service& service);
std::string launchd_agent(const Service& service);
std::string scheduled_task(const Service& service);

// Where launchd puts what the service prints.
Path launchd_log(const Service& service);

// Whether the text came from one of the three, and whether for a service with this configuration.
bool is_written_by_setup(std::string_view text);
bool uses_configuration(std::string_view text, const Path& configuration);

}  // namespace blobcheck::setup
