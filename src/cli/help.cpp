// --help and --version, made from the tables in options.cpp.

#include <fmt/format.h>

#include <array>

#include "base/system.h"
#include "base/text.h"
#include "cli/options.h"
#include "cli/output.h"
#include "hash/choice.h"
#include "report/text.h"

namespace blobcheck::cli {
namespace {

constexpr std::size_t kCommandColumn = 14;
constexpr std::size_t kOptionColumn = 26;
constexpr std::size_t kExampleColumn = 47;

std::string paragraph(const std::string& text) {
  return '\n' + report::wrapped(text, 0, output_width());
}

// Two columns. In a narrow terminal, the second goes below the first.
std::string help_row(const std::string& left, const std::string& right, std::size_t column) {
  if (output_width() < column + 30 || left.size() + 4 > column) {
    return "  " + left + '\n' + report::wrapped(right, 6, output_width());
  }
  return report::wrapped(right, column, output_width()).replace(2, left.size(), left);
}

std::string option_rows(Command command) {
  constexpr std::array<const char*, 4> kTitles{"Options", "Choosing what to check", "Reports",
                                               "Speed, limits and saved state"};
  std::array<std::string, kTitles.size()> groups;
  for (const OptionSpec& option : option_table()) {
    if (!option.belongs_to(command)) {
      continue;
    }
    std::string help = option.help;
    if (option.rules.is_repeatable) {
      help += "; repeatable";
    }
    if (find_option(command, option.rules.needs) != nullptr) {
      help.append("; needs ").append(option.rules.needs);
    }
    groups.at(static_cast<std::size_t>(option.group)) +=
        help_row(std::string(trimmed(option.name + ' ' + option.placeholder)), help, kOptionColumn);
  }
  groups[0] += help_row("-h, --help", "Print this help, and exit", kOptionColumn);
  std::string out;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (!groups[i].empty()) {
      out += fmt::format("\n{}:\n{}", kTitles[i], groups[i]);
    }
  }
  return out;
}

// Windows PowerShell does not expand "~", and only Linux has the guard.
std::string examples() {
  const std::string directory = kIsWindows ? R"(D:\Comfy\models)" : "~/ComfyUI/models";
  const std::string backup = kIsWindows ? R"(E:\backup)" : "/backup";
  std::string out = "\nExamples:\n";
  const auto add = [&](const std::string& command, const char* purpose) {
    out += help_row(command, purpose, kExampleColumn);
  };
  add("blobcheck", "check Ollama's models");
  add("blobcheck --model llama3.2", "check one of them");
  add("blobcheck --all", "also Hugging Face's cache and others");
  add("blobcheck " + directory, "check a directory of model files");
  add("blobcheck seal " + directory, "record their digests for later checks");
  add("blobcheck --quick", "read only what changed since the last check");
  add("blobcheck repair", "repair the damage");
  add("blobcheck repair --from " + backup + " --offline", "repair it from a backup");
  add("blobcheck setup", "keep all your models watched and repaired");
  add("blobcheck protect", "save 2% of parity, for repairs offline");
  if (kIsLinux) {
    add("sudo blobcheck watch STORE --guard --repair", "never let a damaged model load");
  } else {
    add("blobcheck watch --repair", "verify and repair each new blob");
  }
  add("blobcheck --quarantine", "move damaged blobs aside before a pull");
  add("blobcheck quarantine list", "list what was moved");
  add("blobcheck --quiet --report audit.html", "write a page, and print only problems");
  add("blobcheck repair --help", "list the options of another command");
  return out;
}

}  // namespace

// `check` is the default command, so the first page of help has its options.
std::string overview_help() {
  std::string out = report::wrapped(
      "The fsck for model stores: finds and repairs corrupt and missing model files.", 0,
      output_width());
  out += "\nUsage: blobcheck [COMMAND] [OPTIONS] [STORE...]\n\nCommands:\n";
  for (const CommandSpec& command : command_table()) {
    if (command.command == Command::quarantine_list) {
      out += help_row("quarantine", "List, restore or delete files that were moved aside",
                      kCommandColumn);
    } else if (!command.name.starts_with("quarantine ")) {
      out += help_row(command.name, command.summary, kCommandColumn);
    }
  }
  return out + paragraph(command_table().front().operands_help) + option_rows(Command::check) +
         examples() +
         paragraph(
             "Exit status: 0 clean, 1 damaged, 2 wrong command line, 3 not everything was "
             "checked.");
}

std::string quarantine_help() {
  constexpr std::string_view kPrefix = "quarantine ";
  std::string out =
      "Usage: blobcheck quarantine COMMAND [OPTIONS] [STORE] [DIGEST...]\n\nCommands:\n";
  for (const CommandSpec& command : command_table()) {
    if (command.name.starts_with(kPrefix)) {
      out += help_row(command.name.substr(kPrefix.size()), command.summary, kCommandColumn);
    }
  }
  return out;
}

std::string command_help(const CommandSpec& command) {
  return report::wrapped(command.summary + '.', 0, output_width()) +
         fmt::format("\nUsage: blobcheck {} [OPTIONS] {}\n", command.name, command.operands) +
         paragraph(command.operands_help) + option_rows(command.command);
}

std::string kernel_names() {
  std::vector<std::string> names;
  for (const hash::Kernel& kernel : hash::available_kernels()) {
    names.emplace_back(kernel.name);
  }
  return join(names, ", ");
}

std::string version_text(const hash::Kernel* forced) {
  return fmt::format("blobcheck {}\nkernel: {} (this CPU can run {})\n", BLOBCHECK_VERSION,
                     (forced != nullptr ? *forced : hash::preferred_kernel()).name, kernel_names());
}

}  // namespace blobcheck::cli
