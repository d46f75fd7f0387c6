#include "cli/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/output.h"
#include "domain/failure.h"
#include "hash/known_answer.h"
#include "hubs/hub.h"
#include "parity/plan.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "platform/terminal.h"
#include "stores/files/checksum_list.h"

namespace blobcheck::cli {
namespace {

using Value = const std::string&;
using Advice = OptionSpec::Advice;
using Group = OptionSpec::Group;
using Rules = OptionSpec::Rules;

constexpr unsigned bit(Command command) {
  return 1U << static_cast<unsigned>(command);
}

constexpr unsigned kCheck = bit(Command::check);
constexpr unsigned kRepair = bit(Command::repair);
constexpr unsigned kProtect = bit(Command::protect);
constexpr unsigned kPrestart = bit(Command::prestart);
constexpr unsigned kWatch = bit(Command::watch);
constexpr unsigned kStatus = bit(Command::status);
constexpr unsigned kPurge = bit(Command::quarantine_purge);
constexpr unsigned kSeal = bit(Command::seal);
constexpr unsigned kCopy = bit(Command::copy);
constexpr unsigned kSetup = bit(Command::setup);
constexpr unsigned kMerge = bit(Command::merge);
constexpr unsigned kSelftest = bit(Command::selftest);
constexpr unsigned kQuarantine =
    bit(Command::quarantine_list) | bit(Command::quarantine_restore) | kPurge;
constexpr unsigned kSingleChecks = kCheck | kRepair | kProtect | kPrestart;
constexpr unsigned kAllChecks = kSingleChecks | kWatch;
constexpr unsigned kRepairers = kRepair | kPrestart | kWatch;

constexpr Rules kRepeatable{.is_repeatable = true};
constexpr Rules kAlwaysAdvised{.advice = Advice::all};
constexpr Rules kAdvisedInRepair{.needs = "--repair", .advice = Advice::repair};
constexpr Rules kRulesOfFrom{.is_repeatable = true, .needs = "--repair", .advice = Advice::repair};
constexpr Rules kRulesOfTo{.needs = "--protect", .advice = Advice::repair, .advised_as = "--from"};

constexpr Rules needs(std::string_view option) {
  return {.needs = option};
}

void require_valid(bool is_valid, Value text, const std::string& expected) {
  if (!is_valid) {
    throw UsageError(fmt::format("'{}' is not {}", text, expected));
  }
}

std::string choice_in(Value text, const std::vector<std::string>& choices) {
  require_valid(std::ranges::count(choices, text) > 0, text, "one of " + join(choices, ", "));
  return text;
}

std::chrono::nanoseconds duration_in(Value text) {
  const auto duration = parse_duration(text);
  require_valid(duration.has_value(), text, "a duration, such as 500ms, 60s, 2h or 7d");
  return *duration;
}

// Elsewhere a bare number is seconds. Here it may be meant as days, and would delete too much.
void set_older_than(Options& options, Value text) {
  require_valid(text.find_first_not_of("0123456789.") != std::string::npos, text,
                "a duration with its unit, such as 12h or 30d");
  options.older_than = duration_in(text);
}

void set_service(Options& options, Value /*unused*/) {
  if (!kIsLinux) {
    throw UsageError("this option reads systemd's settings, so it works only on Linux");
  }
  options.request.stores.of_service = true;
}

void set_digest(Options& options, Value text) {
  options.request.stores.digest = stores::files::parse_typed_digest(text);
  require_valid(options.request.stores.digest.has_value(), text,
                "a whole MD5, SHA-1, SHA-256 or SHA-512, which have 32, 40, 64 and 128 hex digits");
}

void set_parity(Options& options, Value text) {
  char* end = nullptr;
  const double percent = std::strtod(text.c_str(), &end);
  const std::string_view rest = end;
  require_valid((rest.empty() || rest == "%") && percent > 0 && percent <= parity::kMostPercent,
                text, "a percentage above 0 and up to 100");
  options.request.protect.parity_percent = std::max(percent, parity::kLeastPercent);
}

void add_report(Options& options, Value path) {
  const std::vector<std::string> suffixes = report_suffixes();
  const auto fits = [&](Value suffix) { return lower_case(path).ends_with(suffix); };
  if (std::ranges::none_of(suffixes, fits)) {
    throw UsageError(fmt::format("'{}' does not end in one of {}", path, join(suffixes, ", ")));
  }
  options.output.report_files.emplace_back(path);
}

void set_repo(Options& options, Value text) {
  origin::Options& publishers = options.request.publishers;
  publishers.repo = hubs::parse_repo(text);
  require_valid(publishers.repo.has_value(), text,
                "a Hugging Face repo, as ORG/NAME or ORG/NAME@REVISION");
  publishers.is_online = true;
}

void set_offline(Options& options, Value /*unused*/) {
  if (options.request.publishers.is_online) {
    throw UsageError("it rules out --online and --repo");
  }
  options.request.repair.offline = true;
}

void set_insecure(Options& options, Value /*unused*/) {
  options.request.repair.network.allows_plain_http = true;
  options.request.publishers.network.allows_plain_http = true;
}

void set_rate_limit(Options& options, Value text) {
  const std::uint64_t rate = parse_size(text).value_or(0);
  require_valid(rate > 0, text, "a rate above 0, such as 200M");
  options.request.reading.rate_limit = rate;
}

void set_shard(Options& options, Value text) {
  const auto parts = split(text, '/');
  const auto index = parse_count(parts.front());
  const auto count = parse_count(parts.back());
  require_valid(parts.size() == 2 && index && count && *index < *count, text,
                "a shard I/N, with I from 0 to N-1");
  options.request.shard = Shard{*index, *count};
}

void set_jobs(Options& options, Value text) {
  const std::uint64_t jobs = parse_count(text).value_or(0);
  require_valid(jobs > 0, text, "a number of threads, 1 or more");
  options.request.reading.jobs = jobs;
}

void set_kernel(Options& options, Value text) {
  const hash::Kernel* const kernel = hash::find_kernel(text);
  require_valid(kernel != nullptr, text, "a kernel that this CPU can run: " + kernel_names());
  if (!hash::gives_known_answer(*kernel)) {
    throw UsageError(fmt::format(
        "{} gives wrong answers on this machine; run blobcheck selftest to test each kernel",
        kernel->name));
  }
  options.request.reading.kernel = kernel;
}

void add_source(Options& options, Value text) {
  try {
    operations::add_repair_source(options.request, text);
  } catch (const Failure& failure) {
    throw UsageError(failure.message());
  }
}

std::vector<OptionSpec> guard_and_repair_options() {
  constexpr Group kGroup = Group::everyday;
  return {
      {"--guard", "", kWatch, kGroup,
       "Make each open of a blob wait until it is verified, and fail if it is damaged; needs Linux "
       "and CAP_SYS_ADMIN",
       [](Options& o, Value) { o.guard = true; }},
      {"--strict", "", kWatch, kGroup, "Also fail an open if the blob is not verified in time",
       [](Options& o, Value) { o.strict = true; }, needs("--guard")},
      {"--notify", "", kWatch, kGroup, "Show damage and repairs as desktop notifications",
       [](Options& o, Value) { o.notifies = true; }},
      {"--on-event", "PROGRAM", kWatch, kGroup,
       "Run PROGRAM for each damaged, repaired, quarantined and refused event, with its JSON as "
       "input",
       [](Options& o, Value v) { o.event_program = v; }},
      {"--strict", "", kPrestart, kGroup,
       "Use the exit statuses of check, and no deadline unless one is given",
       [](Options& o, Value) { o.strict = true; }},
      {"--repair", "", kPrestart | kWatch, kGroup, "Repair any damage, before --quarantine applies",
       [](Options& o, Value) { o.request.repairs = true; }},
      {"--online", "", kCheck | kRepair | kSeal, kGroup,
       "Ask Hugging Face and Civitai for the digests of plain files",
       [](Options& o, Value) { o.request.publishers.is_online = true; }, kAdvisedInRepair},
      {"--repo", "ORG/NAME", kCheck | kRepair | kSeal, kGroup,
       "The files came from this Hugging Face repo, perhaps @REVISION; implies --online", set_repo,
       kAdvisedInRepair},
      {"--from", "DIR|URL", kRepairers, kGroup,
       "A backup, another store or a web server to take intact data from", add_source,
       kRulesOfFrom},
      {"--offline", "", kRepair, kGroup, "Use no server, except for URLs given with --from",
       set_offline, kAdvisedInRepair},
      // A service must not wait for the network, but the person who reads its advice may.
      {"--offline", "", kPrestart | kWatch, kGroup,
       "Use no server, except for URLs given with --from",
       [](Options& o, Value) { o.request.repair.offline = true; }, needs("--repair")},
      {"--in-place", "", kRepair | kWatch, kGroup,
       "Patch the damaged file itself, with no copy; the default from 256 MiB, for little damage",
       [](Options& o, Value) { o.request.repair.in_place = true; }, kAdvisedInRepair},
      {"--by-copy", "", kRepair | kWatch, kGroup,
       "Never patch a file: replace it with a repaired copy, and keep all of it in quarantine",
       [](Options& o, Value) { o.request.repair.by_copy = true; }, kAdvisedInRepair},
      {"--revert", "", kRepair, kGroup, "Also undo your own edits and moves of plain files",
       [](Options& o, Value) { o.request.repair.revert = true; }, kAdvisedInRepair},
      {"--insecure", "", kRepairers | kCheck | kSeal, kGroup,
       "Allow plain HTTP; certificates are still verified", set_insecure, kAdvisedInRepair},
      {"--dry-run", "", kRepair, kGroup, "Print what would be repaired, and change nothing",
       [](Options& o, Value) { o.request.repair.dry_run = true; }},
  };
}

std::vector<OptionSpec> other_everyday_options() {
  constexpr Group kGroup = Group::everyday;
  return {
      {"--protect", "", kWatch, kGroup, "Save recovery data for each blob once it is verified",
       [](Options& o, Value) { o.request.protects = true; }},
      {"--seal", "", kWatch, kGroup,
       "Record the digest of each new or modified model file, once it is complete",
       [](Options& o, Value) { o.request.seals = true; }},
      {"--to", "DIR", kProtect | kWatch, kGroup,
       "Save the recovery data in DIR, ideally on another disk, instead of in the store",
       [](Options& o, Value v) { o.request.protect.to = v; }, kRulesOfTo},
      {"--parity", "P", kProtect | kWatch, kGroup,
       "Parity for each blob over 1 MiB, in percent of its size (default 2)", set_parity,
       needs("--protect")},
      {"--update", "", kSeal, kGroup,
       "Also record the new digests of modified files, and forget deleted files",
       [](Options& o, Value) { o.update = true; }},
      {"--force", "", kSeal, kGroup, "Also seal files whose weights look corrupt",
       [](Options& o, Value) { o.force = true; }},
      {"--yes", "", kPurge, kGroup, "Delete without asking",
       [](Options& o, Value) { o.yes = true; }},
      {"--older-than", "D", kPurge, kGroup, "Only what has been in quarantine for D, such as 30d",
       set_older_than},
      {"--model", "NAME", kAllChecks | kCopy, kGroup,
       "Only this model; NAME@REVISION selects one revision in a Hugging Face cache",
       [](Options& o, Value v) { o.request.models.push_back(v); }, kRepeatable},
      {"--digest", "HEX", kCheck | kRepair, kGroup,
       "Compare one file with this MD5, SHA-1, SHA-256 or SHA-512", set_digest, kAlwaysAdvised},
      {"--quarantine", "", kAllChecks & ~kRepair, kGroup,
       "Move damaged blobs aside, so that the next pull downloads them again",
       [](Options& o, Value) { o.request.quarantine = true; }},
      {"--quarantine", "", kRepair, kGroup, "Move aside the blobs that cannot be repaired",
       [](Options& o, Value) { o.request.quarantine = true; }},
      {"--all", "", kAllChecks, kGroup,
       "Instead of STORE: every kind of store, in its default location",
       [](Options& o, Value) { o.request.stores.all = true; }},
      {"--all", "", kQuarantine, kGroup,
       "Instead of STORE: every store in a default location or in the configuration",
       [](Options& o, Value) { o.request.stores.all = true; }},
      {"--quick", "", kSingleChecks, kGroup,
       "Skip blobs over 1 MiB that are unchanged since they were last verified, and read only the "
       "header of a file with no digest",
       [](Options& o, Value) { o.request.reading.quick = true; }},
      {"--version", "", kCheck, kGroup, "Print the version and the SHA-256 kernel, and exit",
       [](Options& o, Value) { o.version = true; }},
  };
}

std::vector<OptionSpec> copy_options() {
  return {
      {"--replace", "", kCopy, Group::everyday,
       "Replace a model that has the same name at DEST; its manifest or file goes to quarantine",
       [](Options& o, Value) { o.replace = true; }},
      {"--dry-run", "", kCopy, Group::everyday, "Print what would be copied, and change nothing",
       [](Options& o, Value) { o.request.repair.dry_run = true; }},
  };
}

std::vector<OptionSpec> setup_options() {
  return {
      {"--dry-run", "", kSetup, Group::everyday, "Print what would be written, and change nothing",
       [](Options& o, Value) { o.request.repair.dry_run = true; }},
      {"--no-service", "", kSetup, Group::everyday, "Write only the configuration",
       [](Options& o, Value) { o.no_service = true; }},
      {"--remove", "", kSetup, Group::everyday, "Remove the service; with PATH, only forget that",
       [](Options& o, Value) { o.remove = true; }},
      {"--config", "FILE", kSetup | kStatus | (kAllChecks & ~kPrestart), Group::selection,
       "The configuration, which has the paths and the watch's options",
       [](Options& o, Value v) { o.config = v; }},
  };
}

std::vector<OptionSpec> selection_and_report_options() {
  return {
      {"--service", "", kAllChecks | kQuarantine, Group::selection,
       "With no STORE: the store that systemd's ollama.service uses", set_service},
      {"--kind", "KIND", kAllChecks | kQuarantine, Group::selection,
       "The kind of store, detected if left out: " + join(stores::kind_names(), ", "),
       [](Options& o, Value v) { o.request.stores.kind = choice_in(v, stores::kind_names()); },
       kAlwaysAdvised},
      {"--loadable", "", kSingleChecks, Group::selection,
       "Count a model file that cannot load as damaged, even if its digest matches",
       [](Options& o, Value) { o.request.must_load = true; }},
      // Without it, an advised repair would download what was left out on purpose.
      {"--ignore-missing", "", kAllChecks | kCopy, Group::selection,
       "Do not report absent files that a checksum list or a multi-file model refers to",
       [](Options& o, Value) { o.request.ignores_absent = true; }, kAlwaysAdvised},

      {"--format", "F", kSingleChecks | kMerge, Group::reports,
       "The format of standard output: " + join(format_names(), ", "),
       [](Options& o, Value v) { o.output.format = choice_in(v, format_names()); }},
      {"--format", "F", kWatch, Group::reports, "The format of each event's line: text, json",
       [](Options& o, Value v) {
         o.output.format = choice_in(v, {"text", "json"});
       }},
      {"--format", "F", kStatus, Group::reports, "The format of standard output: text, json",
       [](Options& o, Value v) {
         o.output.format = choice_in(v, {"text", "json"});
       }},
      {"--report", "FILE", kAllChecks | kMerge, Group::reports,
       "Also write a report to FILE, atomically: " + join(report_suffixes(), ", "), add_report,
       kRepeatable},
      {"--quiet", "", kAllChecks | kMerge | kSeal | kCopy, Group::reports,
       "Print text only if something is wrong", [](Options& o, Value) { o.output.quiet = true; }},
      {"--host", "NAME", kAllChecks, Group::reports,
       "The host name in reports; give all shards of one store the same",
       [](Options& o, Value v) { o.request.host = v; }},
  };
}

std::vector<OptionSpec> tuning_options() {
  constexpr Group kGroup = Group::tuning;
  return {
      {"--state-dir", "DIR", kAllChecks | kSeal | kCopy, kGroup,
       "Where to save the results that speed up later checks",
       [](Options& o, Value v) { o.state_dir = v; }, kAlwaysAdvised},
      {"--state-dir", "DIR", kStatus | bit(Command::quarantine_restore), kGroup,
       "The directory that has the history", [](Options& o, Value v) { o.state_dir = v; },
       kAlwaysAdvised},
      {"--no-state", "", kAllChecks | kSeal | kCopy, kGroup, "Neither save nor use such results",
       [](Options& o, Value) { o.no_state = true; }, kAlwaysAdvised},
      // Without it, the page cache may hide the damage from an advised command.
      {"--from-disk", "", kAllChecks, kGroup,
       kThisSystem == System::macos ? "Bypass the page cache, and drop the files from it"
                                    : "Bypass the page cache, and leave its contents as they are",
       [](Options& o, Value) { o.request.reading.from_disk = true; }, kAlwaysAdvised},
      {"--max-age", "D", kSingleChecks, kGroup,
       "With --quick, still read blobs that were last verified over D ago (default 30d)",
       [](Options& o, Value v) { o.request.reading.max_age = duration_in(v); }},
      {"--max-age", "D", kWatch, kGroup,
       "Read every blob from the disk once in D, at idle priority (default 7d)",
       [](Options& o, Value v) { o.request.reading.max_age = duration_in(v); }},
      {"--deadline", "D", kSingleChecks, kGroup, "Stop reading after D, such as 500ms, 60s or 2h",
       [](Options& o, Value v) { o.deadline = duration_in(v); }},
      {"--deadline", "D", kWatch, kGroup, "Make an open wait for at most D (default 2m)",
       [](Options& o, Value v) { o.deadline = duration_in(v); }, needs("--guard")},
      {"--rate-limit", "R", kAllChecks | kCopy, kGroup,
       "Read at most R bytes a second (K, M and G are powers of 1024)", set_rate_limit},
      {"--shard", "I/N", kSingleChecks, kGroup, "Check only part I of N, counted from 0",
       set_shard},
      {"--jobs", "N", kAllChecks | kSeal | kSelftest, kGroup,
       "The number of threads (default: one for each available CPU)", set_jobs},
      {"--kernel", "NAME", kAllChecks | kSeal | kSelftest, kGroup,
       "The SHA-256 implementation: " + kernel_names(), set_kernel},
      {"--stall-timeout", "D", kRepair | kCheck | kSeal, kGroup,
       "Give up on a download that receives nothing for D (default 15s)",
       [](Options& o, Value v) {
         o.request.repair.network.stall_timeout = duration_in(v);
         o.request.publishers.network.stall_timeout = duration_in(v);
       }},
      {"--first-byte-timeout", "D", kRepair | kCheck | kSeal, kGroup,
       "Wait up to D for a download to start (default 90s)",
       [](Options& o, Value v) {
         o.request.repair.network.first_byte_timeout = duration_in(v);
         o.request.publishers.network.first_byte_timeout = duration_in(v);
       }},
  };
}

// An advised command must work from any directory. This looks at no file, since any may hang, so a
// ".." stays if it follows what may be a symlink.
Path from_working_directory(const Path& path) {
  Path absolute = path.has_root_path() ? path.root_path() : platform::absolute_path(".");
  bool may_be_symlink = false;
  for (const Path& name : path.relative_path()) {
    if (name == ".." && !may_be_symlink && absolute.has_parent_path()) {
      absolute = absolute.parent_path();
    } else if (name != ".") {
      absolute /= name;
      may_be_symlink = true;
    }
  }
  return absolute;
}

}  // namespace

const std::vector<CommandSpec>& command_table() {
  const auto store_help = [](const char* first_choice) {
    return fmt::format(
        "STORE is a model store, a directory of model files, one file, or a checksum list. The "
        "default is {}{}, or else each of Ollama's default locations that exists.",
        first_choice, kIsWindows ? "%OLLAMA_MODELS%" : "$OLLAMA_MODELS");
  };
  static const std::string kStore = store_help("the paths that setup has remembered, or else ");
  static const std::string kDigest =
      store_help("") +
      " DIGEST is a digest, or at least its first 8 digits. The default is all files.";
  static const std::vector<CommandSpec> kTable{
      {Command::check, "check", "[STORE...]", "Find corrupt and missing files (the default)",
       kStore},
      {Command::repair, "repair", "[STORE...]",
       "Repair damaged files, downloading only the damaged parts", kStore},
      {Command::protect, "protect", "[STORE...]",
       "Save recovery data, for repairs without a network or a backup", kStore},
      {Command::setup, "setup", "[PATH...]",
       "Remember the stores, and install a service that keeps them watched",
       "PATH is a model store or a directory of model files. The default is every store in a usual "
       "location. The service runs watch --repair --protect --seal --notify."},
      {Command::prestart, "prestart", "[STORE...]",
       "Check before a server starts: --quick --deadline 60s, and exit 0", store_help("")},
      {Command::watch, "watch", "[STORE...]",
       kIsLinux ? "Keep running: verify each new blob, and optionally each load"
                : "Keep running, and verify each new blob",
       kStore},
      {Command::status, "status", "", "Show how things stand, without reading any model",
       "It shows the last verdict on each store, how much is protected, recent repairs, whether "
       "the watch is running, and what room can be freed."},
      {Command::quarantine_list, "quarantine list", "[STORE] [DIGEST...]",
       "List the files in quarantine", kDigest},
      {Command::quarantine_restore, "quarantine restore", "[STORE] [DIGEST...]",
       "Move files back from quarantine, without overwriting any", kDigest},
      {Command::quarantine_purge, "quarantine purge", "[STORE] [DIGEST...]",
       "Permanently delete files in quarantine", kDigest},
      {Command::seal, "seal", "PATH...", "Record the digests of plain files in SHA256SUMS",
       "PATH is a directory of files, or one file. The list goes in that directory, and later "
       "checks compare the files with it."},
      {Command::copy, "copy", "SOURCE DEST",
       "Copy models to another disk, and prove that they arrived",
       "SOURCE is an Ollama store, a Hugging Face cache, a directory of model files or one file. "
       "DEST is a store of the same kind, and is created if it is absent."},
      {Command::merge, "merge", "REPORT...", "Combine the reports of shards, or of many hosts",
       "REPORT is a JSON report from blobcheck."},
      {Command::selftest, "selftest", "[DIR]",
       "Damage a temporary store on purpose, to test that checks notice",
       fmt::format("DIR is a directory on the file system to test. The default is {}.",
                   kIsWindows ? "%TEMP%" : "$TMPDIR, or else /tmp")},
  };
  return kTable;
}

const std::vector<OptionSpec>& option_table() {
  static const std::vector<OptionSpec> kTable = [] {
    std::vector<OptionSpec> all;
    for (const auto part :
         {guard_and_repair_options, other_everyday_options, selection_and_report_options,
          tuning_options, copy_options, setup_options}) {
      std::ranges::move(part(), std::back_inserter(all));
    }
    return all;
  }();
  return kTable;
}

const OptionSpec* find_option(Command command, std::string_view name) {
  for (const OptionSpec& option : option_table()) {
    if (option.name == name && option.belongs_to(command)) {
      return &option;
    }
  }
  return nullptr;
}

operations::Request request_of(const Options& options) {
  operations::Request request = options.request;
  request.stores.paths.assign(options.operands.begin(), options.operands.end());
  if (options.operands.empty()) {
    request.stores.paths = options.configured_paths;
  }
  request.reading.needs_actual_digest = has_json(options.output) && !request.repair.in_place;
  // systemd sets these for a service, whose output an administrator reads as another user.
  request.is_read_by_others =
      (platform::environment("JOURNAL_STREAM") || platform::environment("INVOCATION_ID")) &&
      !platform::is_terminal(platform::Channel::output) &&
      !platform::is_terminal(platform::Channel::input);
  for (const auto& [option, value] : options.given) {
    const Rules& rules = option->rules;
    if (rules.advice == Advice::none) {
      continue;
    }
    std::vector<std::string>& words =
        rules.advice == Advice::all ? request.repeated_options : request.repeated_repair_options;
    words.emplace_back(rules.advised_as.empty() ? std::string_view(option->name)
                                                : rules.advised_as);
    if (const auto url =
            option->name == "--from" ? operations::printable_url(value) : std::nullopt) {
      words.push_back(*url);
    } else if (option->placeholder.starts_with("DIR")) {
      words.push_back(from_working_directory(value).string());
    } else if (!option->placeholder.empty()) {
      words.push_back(value);
    }
    if (rules.advice == Advice::repair && option->belongs_to(Command::seal)) {
      request.repeated_publisher_options.insert(request.repeated_publisher_options.end(),
                                                words.end() - (option->placeholder.empty() ? 1 : 2),
                                                words.end());
    }
  }
  return request;
}

}  // namespace blobcheck::cli
