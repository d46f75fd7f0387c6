#include "setup/service_manager.h"

#include <fmt/core.h>

#include <chrono>
#include <thread>

#include "base/text.h"
#include "platform/program.h"
#include "platform/user.h"

namespace blobcheck::setup {
namespace {

// systemd gives a service 90 s to start, and ours has 15 s to stop.
constexpr std::chrono::seconds kTimeForManager{120};

platform::ProgramResult answer_to(const std::vector<std::string>& words) {
  return platform::run_program({.words = words, .time_limit = kTimeForManager});
}

ManagerCommand if_possible(ManagerCommand command) {
  command.may_fail = true;
  return command;
}

ServiceManager systemd(const Service& service) {
  const std::string unit = "blobcheck-watch.service";
  const bool is_system = service.is_for_system;
  const auto systemctl = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"systemctl", is_system ? "--system" : "--user"});
    return ManagerCommand{std::move(words)};
  };
  const Path directory =
      is_system ? Path("/etc/systemd/system")
                : platform::user_configuration_directory().value_or("") / "systemd" / "user";
  return {.what = is_system ? "the systemd unit" : "the systemd user unit",
          .file = directory / unit,
          .text_for = systemd_unit,
          .leftovers = {directory /
                        (is_system ? "multi-user.target.wants" : "default.target.wants") / unit},
          .reach = {systemctl({"show", "--property=Version"})},
          .confirm = {systemctl({"is-enabled", unit}), systemctl({"is-active", unit})},
          // Each restart counts towards the unit's limit, which reset-failed clears.
          .start = {systemctl({"daemon-reload"}), systemctl({"enable", unit}),
                    if_possible(systemctl({"reset-failed", unit})), systemctl({"restart", unit})},
          .stop = {systemctl({"disable", "--now", unit})},
          .forget = {systemctl({"daemon-reload"}), if_possible(systemctl({"reset-failed", unit}))},
          .log = fmt::format("For its log, run journalctl {}-u blobcheck-watch",
                             is_system ? "" : "--user ")};
}

ServiceManager launchd(const Service& service) {
  const std::string domain = "gui/" + service.user;
  const std::string job = domain + '/' + kLaunchdLabel;
  const Path file =
      service.home / "Library" / "LaunchAgents" / fmt::format("{}.plist", kLaunchdLabel);
  const ManagerCommand unload = if_possible({{"launchctl", "bootout", job}});
  return {.what = "the launchd agent",
          .file = file,
          .text_for = launchd_agent,
          .reach = {{{"launchctl", "print", domain}}},
          .confirm = {{{"launchctl", "kickstart", job}}},
          // bootstrap fails until the job that was booted out has ended.
          .start = {unload,
                    {{"launchctl", "enable", job}},
                    {.words = {"launchctl", "bootstrap", domain, file.string()}, .tries = 10}},
          .stop = {unload, {{"launchctl", "disable", job}}},
          .forget = {if_possible({{"launchctl", "enable", job}})},
          .log = "Its log is " + launchd_log(service).string()};
}

// All users' tasks share one directory, so the name has the user's.
ServiceManager task_scheduler(const Service& service) {
  const std::string name =
      "blobcheck watch for " + service.user.substr(service.user.find('\\') + 1);
  const Path file =
      platform::user_configuration_directory().value_or("") / "blobcheck" / "watch-task.xml";
  const auto schtasks = [&](const char* verb, std::vector<std::string> rest = {}) {
    rest.insert(rest.begin(), {"schtasks.exe", verb, "/TN", name});
    return ManagerCommand{std::move(rest)};
  };
  return {.what = "the scheduled task",
          .file = file,
          .text_for = scheduled_task,
          .confirm = {schtasks("/Run")},
          .start = {if_possible(schtasks("/End")),
                    schtasks("/Create", {"/XML", file.string(), "/F"}), schtasks("/Run")},
          // The first makes sure that there is a task to delete.
          .stop = {if_possible(schtasks("/Create", {"/XML", file.string(), "/F"})),
                   if_possible(schtasks("/End")), schtasks("/Delete", {"/F"})},
          .log = "It prints to a window of its own, and stops if you close that"};
}

}  // namespace

ServiceManager manager_of(const Service& service, System system) {
  if (system == System::windows) {
    return task_scheduler(service);
  }
  return system == System::macos ? launchd(service) : systemd(service);
}

std::optional<std::string> failure_of(const ServiceManager::Commands& commands) {
  for (const ManagerCommand& command : commands) {
    platform::ProgramResult answer = answer_to(command.words);
    for (int tried = 1; tried < command.tries && !answer.succeeded(); ++tried) {
      std::this_thread::sleep_for(std::chrono::seconds(1));
      answer = answer_to(command.words);
    }
    if (!answer.succeeded() && !command.may_fail) {
      return answer.failure;
    }
  }
  return std::nullopt;
}

std::string lifetime_of(const Service& service) {
  if (service.is_for_system) {
    return "It starts with the machine.";
  }
  std::string with_login = "It stops when you log out, and starts again when you log in.";
  if (!kIsLinux) {
    return with_login;
  }
  const auto answer = answer_to({"loginctl", "show-user", service.user, "--property=Linger"});
  if (trimmed(answer.output) == "Linger=yes") {
    return "It starts with the machine, and keeps running when you log out.";
  }
  return with_login + " To keep it running, run loginctl enable-linger";
}

}  // namespace blobcheck::setup
