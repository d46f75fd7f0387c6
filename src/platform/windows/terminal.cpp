#include "platform/terminal.h"

#include <algorithm>
#include <array>

#include "platform/process.h"
#include "platform/windows/calls.h"

namespace blobcheck::platform {
namespace {

HANDLE handle_of_channel(Channel channel) {
  constexpr std::array<DWORD, 3> kChannels{STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
  return GetStdHandle(kChannels.at(static_cast<std::size_t>(channel)));
}

// Nothing if it is no console.
std::optional<DWORD> console_mode_of(Channel channel) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of_channel(channel), &mode) != FALSE ? std::optional(mode)
                                                                    : std::nullopt;
}

// `write` is WriteFile or WriteConsoleW.
template <typename Text, typename Write>
Code write_fully(HANDLE handle, Text text, const Write& write) {
  while (!text.empty()) {
    const auto most = static_cast<DWORD>(std::min<std::size_t>(text.size(), MAXLONG));
    DWORD count = 0;
    if (write(handle, text.data(), most, &count, nullptr) == FALSE) {
      return GetLastError();
    }
    text.remove_prefix(count);
  }
  return ERROR_SUCCESS;
}

// A console would take bytes for its own code page. Files and pipes get them as they are.
Code write_to(Channel channel, std::string_view text) {
  HANDLE handle = handle_of_channel(channel);
  if (!console_mode_of(channel)) {
    return write_fully(handle, text, WriteFile);
  }
  const std::wstring wide = widen(text.data(), text.size());
  return write_fully(handle, std::wstring_view(wide), WriteConsoleW);
}

}  // namespace

// A console that cannot be made to take escape sequences is written to as a file is.
bool is_terminal(Channel channel) {
  const auto mode = console_mode_of(channel);
  if (!mode || channel == Channel::input) {
    return mode.has_value();
  }
  constexpr DWORD kEscapes = ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING;
  return SetConsoleMode(handle_of_channel(channel), *mode | kEscapes) != FALSE;
}

bool wants_colour(Channel channel) {
  return is_terminal(channel) && !environment("NO_COLOR") && environment("TERM") != "dumb";
}

std::size_t terminal_width(Channel channel) {
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (GetConsoleScreenBufferInfo(handle_of_channel(channel), &screen) == FALSE) {
    return 80;
  }
  return static_cast<std::size_t>(screen.srWindow.Right - screen.srWindow.Left) + 1;
}

bool terminal_closes_on_exit() {
  std::array<DWORD, 2> processes{};
  DWORD session = 0;  // That of services and unattended tasks, whose consoles nobody sees.
  ProcessIdToSessionId(GetCurrentProcessId(), &session);
  return session != 0 && console_mode_of(Channel::input) && console_mode_of(Channel::output) &&
         GetConsoleProcessList(processes.data(), processes.size()) == 1;
}

void print(std::string_view text) {
  if (const Code code = write_to(Channel::output, text); code != ERROR_SUCCESS) {
    const SystemError error = error_of(code);
    throw Error("cannot write to standard output: " + error.text, error);
  }
}

void print_aside(std::string_view text) {
  write_to(Channel::errors, text);
}

std::optional<std::string> read_line() {
  std::string line;
  char letter = 0;
  DWORD count = 0;
  while (ReadFile(handle_of_channel(Channel::input), &letter, 1, &count, nullptr) != FALSE &&
         count == 1) {
    if (letter == '\n') {
      return line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
    }
    line += letter;
  }
  return std::nullopt;
}

}  // namespace blobcheck::platform
