#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/system.h"
#include "setup/service_files.h"

// systemd, launchd or Task Scheduler: each is a file and some commands.
namespace blobcheck::setup {

struct ManagerCommand {
  std::vector<std::string> words;
  bool may_fail = false;  // As when it stops what is not running.
  int tries = 1;
};

struct ServiceManager {
  using Commands = std::vector<ManagerCommand>;

  std::string what;  // "the systemd user unit".
  Path file;
  std::string (*text_for)(const Service&) = nullptr;
  std::vector<Path> leftovers;  // Removed with the file, since the manager may not be there to.
  Commands reach;               // These succeed if the manager answers,
  Commands confirm;             // and these if the service runs, and will again after a reboot.
  Commands start;               // Anew, from the file.
  Commands stop;                // Also for later logins.
  Commands forget;              // Once the file is gone.
  std::string log;              // A sentence on where its output goes.
};

// Touches no file.
ServiceManager manager_of(const Service& service, System system = kThisSystem);

// Runs them in turn, with no shell. Returns what went wrong with the first that fails.
std::optional<std::string> failure_of(const ServiceManager::Commands& commands);

// A sentence on whether the service outlasts a logout.
std::string lifetime_of(const Service& service);

}  // namespace blobcheck::setup
