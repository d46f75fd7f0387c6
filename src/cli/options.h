#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "operations/request.h"

// The commands and options. The two tables in options.cpp describe each one once, for the parser,
// for --help, for the hints after a typo, and for the commands that a report advises.
namespace blobcheck::cli {

constexpr int kExitUsage = 2;
constexpr int kExitIncomplete = 3;

constexpr const char* kAllExcludesStore = "give either a STORE or --all, not both";

// The command line is wrong.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Command : std::uint8_t {
  check,
  repair,
  protect,
  prestart,
  watch,
  status,
  quarantine_list,
  quarantine_restore,
  quarantine_purge,
  seal,
  copy,
  merge,
  selftest,
  setup,
};

struct CommandSpec {
  Command command;
  std::string name;      // "repair", "quarantine list".
  std::string operands;  // "[STORE...]".
  std::string summary;
  std::string operands_help;
};

struct Options;
struct Session;

struct OptionSpec {
  // In the order of --help.
  enum class Group : std::uint8_t { everyday, selection, reports, tuning };
  // Which of the blobcheck commands that a report advises must repeat the option.
  enum class Advice : std::uint8_t { none, all, repair };

  struct Rules {
    bool is_repeatable = false;
    std::string_view needs;  // Another option, in the commands that have that one.
    Advice advice = Advice::none;
    std::string_view advised_as;  // If not under its own name.
  };

  std::string name;
  std::string placeholder;  // Empty for a flag.
  unsigned commands = 0;    // One bit for each Command.
  Group group = Group::everyday;
  std::string help;
  // Throws UsageError for a bad value.
  void (*apply)(Options&, const std::string& value) = nullptr;
  Rules rules;

  [[nodiscard]] bool belongs_to(Command command) const {
    return (commands >> static_cast<unsigned>(command) & 1U) != 0;
  }
};

struct OutputOptions {
  std::string format = "text";
  std::vector<Path> report_files;
  bool quiet = false;
};

// What a command line asks for. Each command reads the fields that its options set.
struct Options {
  struct Given {
    const OptionSpec* option;
    std::string value;
  };

  Command command = Command::check;
  std::vector<std::string> operands;
  std::vector<Path> configured_paths;         // What no STORE stands for.
  std::vector<Given> given;                   // In the order of the table.
  std::vector<const OptionSpec*> turned_off;  // As by --repair=false.
  std::string config;
  bool no_service = false;
  bool remove = false;
  operations::Request request;
  OutputOptions output;
  std::optional<std::chrono::nanoseconds> deadline;
  std::string state_dir;
  bool no_state = false;
  std::string event_program;
  bool notifies = false;
  bool guard = false;
  bool strict = false;
  bool update = false;
  bool force = false;
  bool replace = false;
  bool yes = false;
  std::optional<std::chrono::nanoseconds> older_than;
  bool version = false;
};

const std::vector<CommandSpec>& command_table();
const std::vector<OptionSpec>& option_table();
// Null if the command has no such option.
const OptionSpec* find_option(Command command, std::string_view name);

// For check, repair, protect, prestart and watch: `options.request`, with its stores and with what
// advised commands must repeat.
operations::Request request_of(const Options& options);

// In help.cpp.
std::string overview_help();
std::string quarantine_help();
std::string command_help(const CommandSpec& command);
std::string version_text(const hash::Kernel* forced);
// "shani-x2, avx2-x8, libcrypto".
std::string kernel_names();

// In command_line.cpp. Returns nothing if it has printed the help or the version, as was asked.
// Throws UsageError, or setup::BadConfiguration.
std::optional<Options> parse_command_line(std::span<const char* const> arguments, Session& session);
// The word of which `typed` may be a typo.
std::optional<std::string> most_similar(const std::string& typed,
                                        const std::vector<std::string>& words);

}  // namespace blobcheck::cli
