#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/system.h"

// Commands for the user to paste.
namespace blobcheck {

enum class Shell : std::uint8_t { posix, powershell, native = kIsWindows ? powershell : posix };

// The index of the word that names the program, after any `sudo` or `sudo -u USER`.
std::size_t place_of_program(std::span<const std::string> words);

// One line that the shell reads back as exactly these words.
std::string shell_line(std::vector<std::string> words, Shell shell = Shell::native);

// No shell looks for a program in the working directory. After this, a line that would start
// "blobcheck" has `path` instead. Call it before any thread starts.
void start_blobcheck_as(std::string path);

// A command that any program can run, and that `shell_line` gives to PowerShell as the bare script.
std::vector<std::string> in_powershell(std::string script);
// A word of a Windows command line, which CommandLineToArgvW reads back as it is.
std::string windows_argument(const std::string& word);
// A literal of PowerShell's, also where it would take a bare word for a command.
std::string powershell_text(const std::string& text);

std::vector<std::string> command_to_remove(const std::vector<std::string>& files,
                                           Shell shell = Shell::native);
// It replaces nothing.
std::vector<std::string> command_to_move(const std::string& file, const std::string& new_path,
                                         Shell shell = Shell::native);
// Writes the bytes of the files, one after another, over `joined`.
std::string line_to_concatenate(const std::vector<std::string>& files, const std::string& joined,
                                Shell shell = Shell::native);
// With no line end, and no mark of an encoding.
std::string line_to_write(const std::string& text, const std::string& file,
                          Shell shell = Shell::native);

}  // namespace blobcheck
