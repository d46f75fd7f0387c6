#include "setup/service_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/nowide/utf/utf.hpp>

#include "base/escape.h"
#include "base/shell.h"
#include "base/text.h"
#include "domain/failure.h"
#include "setup/packaged_unit.h"

namespace blobcheck::setup {
namespace {

constexpr std::string_view kSetupMark = "Written by blobcheck setup";
constexpr std::string_view kServicePurpose = "Verify, protect and repair model files";

// Root needs more capabilities than the packaged unit has, to work in other users' stores and to
// give them its files.
constexpr std::string_view kRulesOfSystemUnit = R"(StateDirectory=blobcheck-reports
CapabilityBoundingSet=CAP_SYS_ADMIN CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_FSETID CAP_LEASE CAP_SYS_PTRACE
)";

// As in the packaged unit. Ollama's pre-start hook then leaves a damaged blob for the guard to
// repair.
constexpr std::string_view kMarkOfGuard = R"(RuntimeDirectory=blobcheck-watch
ExecStartPost=-/bin/touch %t/blobcheck-watch/guarding
)";

// With nothing in it that could end a comment, in a unit or in XML.
std::string mention_of(const Path& configuration) {
  std::string name = percent_encoded(configuration.generic_string());
  for (std::size_t at = 0; (at = name.find("--", at)) != std::string::npos;) {
    name.replace(at, 1, "%2D");
  }
  return fmt::format("{} for {} (", kSetupMark, name);
}

std::string heading_of(const Service& service) {
  return fmt::format("{}{}), which will replace any edit.", mention_of(service.configuration),
                     service.fingerprint);
}

// systemd replaces %x everywhere, and $X only in a command.
std::string unit_word(std::string_view word, bool is_in_command) {
  const auto is_plain = [](char letter) { return is_alphanumeric_or(letter, "/._-=:"); };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) {
    return std::string(word);
  }
  const bool is_utf8 = valid_utf8(word) == word;
  std::string out = "\"";
  for (const char letter : word) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < ' ' || byte == 0x7F || (byte > 0x7F && !is_utf8)) {
      out += fmt::format("\\x{:02x}", byte);
    } else if (letter == '"' || letter == '\\') {
      out += {'\\', letter};
    } else if (letter == '%' || (letter == '$' && is_in_command)) {
      out.append(2, letter);
    } else {
      out += letter;
    }
  }
  return out + '"';
}

std::string unit_command(std::vector<std::string> words) {
  // systemd refuses these in a program's own path however they are escaped, and keeps "$$" there.
  const auto is_refused = [](unsigned char letter) {
    return letter < ' ' || letter == 0x7F || letter == '"' || letter == '\'' || letter == '\\' ||
           letter == '$';
  };
  if (std::ranges::any_of(words.front(), is_refused)) {
    words.insert(words.begin(), {"/bin/sh", "-c", R"(exec "$0" "$@")"});
  }
  for (std::string& word : words) {
    word = unit_word(word, true);
  }
  return join(words, " ");
}

// In ASCII, since schtasks reads a file in the system's code page.
std::string xml_text(std::string_view text) {
  namespace utf = boost::nowide::utf;
  std::string out;
  for (auto next = text.begin(); next != text.end();) {
    const utf::code_point letter = utf::utf_traits<char>::decode(next, text.end());
    const bool is_space = letter == '\t' || letter == '\n' || letter == '\r';
    if ((letter < ' ' && !is_space) || letter == 0xFFFE || letter == 0xFFFF || letter > 0x10FFFF) {
      throw Failure(fmt::format(
          "the service's file is XML, which cannot hold a character in {}; rename that", text));
    }
    if (is_space || letter > '~' || letter == '&' || letter == '<' || letter == '>') {
      out += fmt::format("&#{};", letter);
    } else {
      out += static_cast<char>(letter);
    }
  }
  return out;
}

// Task Scheduler replaces %NAME% and $(Arg0), and has no way to escape either.
const std::string& task_literal(const std::string& word) {
  const std::vector<std::string_view> parts = split(word, '%');
  const auto may_be_variable = [](std::string_view part) {
    return !part.empty() && part.find_first_of("\\/") == std::string_view::npos;
  };
  if ((parts.size() > 2 && std::any_of(parts.begin() + 1, parts.end() - 1, may_be_variable)) ||
      lower_case(word).find("$(arg") != std::string::npos) {
    throw Failure(
        fmt::format("Task Scheduler would take a part of {} for a variable; rename that", word));
  }
  return word;
}

}  // namespace

std::string systemd_unit(const Service& service) {
  std::string out = fmt::format("# {}\n[Unit]\nDescription={}\nDocumentation=man:blobcheck(1)\n",
                                heading_of(service), kServicePurpose);
  if (service.is_for_system) {
    out += "After=local-fs.target remote-fs.target\nBefore=ollama.service\n";
  }
  out += "StartLimitIntervalSec=5min\nStartLimitBurst=10\n\n[Service]\nType=notify\n";
  for (const auto& [name, value] : service.environment) {
    out += fmt::format("Environment={}\n", unit_word(fmt::format("{}={}", name, value), false));
  }
  out += fmt::format("ExecStart={}\n", unit_command(service.command));
  // A restart would not fix a mistake in the configuration, or a guard that is not available.
  out += "TimeoutStopSec=15\nRestart=on-failure\nRestartSec=1\nRestartPreventExitStatus=2";
  if (service.is_for_system) {
    // A guard that hangs blocks the server's opens until it is killed.
    out += fmt::format(" 3\nWatchdogSec=30\nTimeoutAbortSec=5\n{}{}{}",
                       service.guards_server ? kMarkOfGuard : "", kRulesOfSystemUnit,
                       kLimitsOfPackagedUnit);
  } else {
    out += '\n';
  }
  return out + fmt::format("\n[Install]\nWantedBy={}.target\n",
                           service.is_for_system ? "multi-user" : "default");
}

Path launchd_log(const Service& service) {
  return service.home / "Library" / "Logs" / "blobcheck-watch.log";
}

std::string launchd_agent(const Service& service) {
  std::string words;
  for (const std::string& word : service.command) {
    words += fmt::format("    <string>{}</string>\n", xml_text(word));
  }
  std::string variables;
  for (const auto& [name, value] : service.environment) {
    variables += fmt::format("    <key>{}</key><string>{}</string>\n", name, xml_text(value));
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- {0} -->
<plist version="1.0">
<dict>
  <key>Label</key><string>{1}</string>
  <key>ProgramArguments</key>
  <array>
{2}  </array>
  <key>EnvironmentVariables</key>
  <dict>
{3}  </dict>
  <key>StandardOutPath</key><string>{4}</string>
  <key>StandardErrorPath</key><string>{4}</string>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>60</integer>
</dict>
</plist>
)",
                     heading_of(service), kLaunchdLabel, words, variables,
                     xml_text(launchd_log(service).string()));
}

// A task has the user's own variables, and no others. By default it would stop on battery, and
// after three days.
std::string scheduled_task(const Service& service) {
  std::vector<std::string> arguments;
  for (std::size_t i = 1; i < service.command.size(); ++i) {
    arguments.push_back(windows_argument(task_literal(service.command[i])));
  }
  return fmt::format(R"(<?xml version="1.0"?>
<!-- {0} -->
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>{1}</Description></RegistrationInfo>
  <Triggers><LogonTrigger><UserId>{2}</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="User">
      <UserId>{2}</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>10</Count></RestartOnFailure>
  </Settings>
  <Actions Context="User">
    <Exec>
      <Command>{3}</Command>
      <Arguments>{4}</Arguments>
    </Exec>
  </Actions>
</Task>
)",
                     heading_of(service), kServicePurpose, xml_text(service.user),
                     xml_text(windows_argument(task_literal(service.command.front()))),
                     xml_text(join(arguments, " ")));
}

bool is_written_by_setup(std::string_view text) {
  return text.find(kSetupMark) != std::string_view::npos;
}

bool uses_configuration(std::string_view text, const Path& configuration) {
  return text.find(mention_of(configuration)) != std::string_view::npos;
}

}  // namespace blobcheck::setup
