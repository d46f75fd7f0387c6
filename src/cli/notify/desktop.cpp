#include "cli/notify/desktop.h"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "base/escape.h"
#include "base/text.h"
#include "platform/program.h"

namespace blobcheck::cli {
namespace {

using boost::replace_all_copy;

// A freedesktop body is markup. Its title is not.
std::string as_freedesktop_body(const std::string& text) {
  return replace_all_copy(replace_all_copy(replace_all_copy(text, "&", "&amp;"), "<", "&lt;"), ">",
                          "&gt;");
}

std::string with_doubled_backslashes(const std::string& text) {
  return replace_all_copy(text, "\\", "\\\\");
}

std::string as_gvariant_string(const std::string& text) {
  return "'" + replace_all_copy(with_doubled_backslashes(text), "'", "\\'") + "'";
}

// Every desktop with systemd has busctl, and most of the others have gdbus.
std::vector<std::vector<std::string>> freedesktop_commands(const Notification& notification) {
  const std::string service = "org.freedesktop.Notifications";
  const std::string object = "/org/freedesktop/Notifications";
  const std::string body = as_freedesktop_body(notification.body);
  const std::string icon = notification.is_urgent ? "dialog-error" : "dialog-information";
  const std::string urgency = notification.is_urgent ? "2" : "1";
  return {{"busctl",
           "--user",
           "--",
           "call",
           service,
           object,
           service,
           "Notify",
           "susssasa{sv}i",
           "blobcheck",
           "0",
           icon,
           notification.title,
           body,
           "0",
           "1",
           "urgency",
           "y",
           urgency,
           "-1"},
          {"gdbus", "call", "--session", "--dest=" + service, "--object-path=" + object,
           "--method=" + service + ".Notify", "'blobcheck'", "uint32 0", as_gvariant_string(icon),
           as_gvariant_string(notification.title), as_gvariant_string(body), "@as []",
           "{'urgency': <byte " + urgency + ">}", "int32 -1"},
          {"notify-send", "--app-name=blobcheck", "--icon=" + icon,
           notification.is_urgent ? "--urgency=critical" : "--urgency=normal", "--",
           notification.title, with_doubled_backslashes(body)}};
}

// The texts are the script's arguments, and no part of it.
std::vector<std::string> applescript_command(const Notification& notification) {
  return {
      "/usr/bin/osascript",
      "-e",
      "on run argv",
      "-e",
      "display notification (item 2 of argv) with title \"blobcheck\" subtitle (item 1 of argv)",
      "-e",
      "end run",
      notification.title,
      notification.body};
}

// Encoded, the texts have no letter that PowerShell or a code page would take for another. Only an
// installed program may show a toast, so it goes under PowerShell's name.
std::vector<std::string> toast_command(const Notification& notification) {
  const auto add_text = [](int place, const std::string& text) {
    return fmt::format(
        "$null = $xml.GetElementsByTagName('text').Item({}).AppendChild("
        "$xml.CreateTextNode([Uri]::UnescapeDataString('{}')))",
        place, percent_encoded(text));
  };
  const std::vector<std::string> statements{
      "$ErrorActionPreference = 'Stop'",
      std::string("$manager = [Windows.UI.Notifications.ToastNotificationManager, ") +
          "Windows.UI.Notifications, ContentType = WindowsRuntime]",
      "$xml = $manager::GetTemplateContent('ToastText02')",
      add_text(0, "blobcheck: " + notification.title),
      add_text(1, notification.body),
      R"($app = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe')",
      "$toast = [Windows.UI.Notifications.ToastNotification]::new($xml)",
      "$manager::CreateToastNotifier($app).Show($toast)"};
  return {"powershell.exe", "-NoProfile", "-NonInteractive", "-Command", join(statements, "; ")};
}

}  // namespace

std::vector<std::vector<std::string>> commands_to_show(const Notification& notification,
                                                       System system) {
  if (system == System::windows) {
    return {toast_command(notification)};
  }
  if (system == System::macos) {
    return {applescript_command(notification)};
  }
  return freedesktop_commands(notification);
}

std::string show_on_desktop(const Notification& notification, const std::stop_token& stop) {
  using End = platform::ProgramResult::End;
  std::vector<std::string> absent;
  std::string failure;
  for (const std::vector<std::string>& words : commands_to_show(notification)) {
    const platform::ProgramResult result = platform::run_program({.words = words, .stop = stop});
    if (result.succeeded()) {
      return {};
    }
    if (result.end == End::absent) {
      absent.push_back(words.front());
    } else if (failure.empty()) {
      failure = result.failure;
    }
    if (result.end == End::timed_out || result.end == End::stopped) {
      break;
    }
  }
  return failure.empty() ? "found no program to show it with: " + join(absent, ", ") : failure;
}

}  // namespace blobcheck::cli
