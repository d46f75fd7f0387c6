#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace blobcheck::platform {

enum class Channel : std::uint8_t { input = 0, output = 1, errors = 2 };

bool is_terminal(Channel channel);
// On a terminal that can show it, unless NO_COLOR is set.
bool wants_colour(Channel channel);
std::size_t terminal_width(Channel channel);

// Whether the terminal's window was opened for this process alone, as Windows does at a
// double-click, and so closes when it ends.
bool terminal_closes_on_exit();

// Throws if standard output cannot take it all.
void print(std::string_view text);
// To standard error. There is nowhere to report a failure, so it ignores one.
void print_aside(std::string_view text);
std::optional<std::string> read_line();

}  // namespace blobcheck::platform
