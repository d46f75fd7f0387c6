#include "platform/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "platform/posix/calls.h"
#include "platform/process.h"

namespace blobcheck::platform {
namespace {

bool write_fully(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count =
        uninterrupted([&] { return write(descriptor, text.data(), text.size()); });
    if (count >= 0) {
      text.remove_prefix(static_cast<std::size_t>(count));
    } else if (pollfd ready{descriptor, POLLOUT, 0}; errno == EAGAIN) {
      poll(&ready, 1, -1);
    } else {
      return false;
    }
  }
  return true;
}

}  // namespace

bool is_terminal(Channel channel) {
  return isatty(static_cast<int>(channel)) == 1;
}

bool wants_colour(Channel channel) {
  return is_terminal(channel) && !environment("NO_COLOR") && environment("TERM") != "dumb";
}

std::size_t terminal_width(Channel channel) {
  winsize size{};
  const bool known = ioctl(static_cast<int>(channel), TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return known ? size.ws_col : 80;
}

bool terminal_closes_on_exit() {
  return false;
}

void print(std::string_view text) {
  if (!write_fully(STDOUT_FILENO, text)) {
    const SystemError error = error_of(errno);
    throw Error("cannot write to standard output: " + error.text, error);
  }
}

void print_aside(std::string_view text) {
  write_fully(STDERR_FILENO, text);
}

std::optional<std::string> read_line() {
  std::string line;
  char letter = 0;
  while (uninterrupted([&] { return read(STDIN_FILENO, &letter, 1); }) == 1) {
    if (letter == '\n') {
      return line;
    }
    line += letter;
  }
  return std::nullopt;
}

}  // namespace blobcheck::platform
