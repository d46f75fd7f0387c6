// blobcheck setup: it works out the configuration and the service, says what it will write, and
// only then writes.

#include <fmt/core.h>

#include <algorithm>

#include "base/escape.h"
#include "base/shell.h"
#include "base/store_path.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/configuration.h"
#include "cli/output.h"
#include "cli/setup_service.h"
#include "operations/survey.h"
#include "platform/file.h"
#include "platform/file_info.h"
#include "platform/ownership.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "platform/terminal.h"
#include "setup/files.h"
#include "setup/path_list.h"
#include "setup/service_manager.h"
#include "state/history.h"
#include "state/store_state.h"

namespace blobcheck::cli {
namespace {

using setup::Service;
using setup::ServiceManager;

template <typename... Values>
void say(fmt::format_string<Values...> format, Values&&... values) {
  platform::print(printable(fmt::format(format, std::forward<Values>(values)...)) + '\n');
}

bool is_same_location(const Path& a, const Path& b) {
  return platform::resolved_path(a) == platform::resolved_path(b);
}

bool is_covered(const setup::Configuration& configuration, const Path& path) {
  return std::ranges::any_of(configuration.paths, [&](const Path& known) {
    return StorePath::within(platform::resolved_path(known), platform::resolved_path(path))
        .has_value();
  });
}

// Nothing if there is no such file, and empty if it cannot be read.
std::optional<std::string> installed_text(const ServiceManager& manager) {
  if (platform::is_absent(manager.file)) {
    return std::nullopt;
  }
  return platform::read_if_possible(manager.file, kMiB).value_or("");
}

void require_ours(const ServiceManager& manager, const std::optional<std::string>& installed) {
  if (installed && !setup::is_written_by_setup(*installed)) {
    throw Failure(fmt::format(
        "nothing was changed, because setup did not write {}; remove that file to let setup "
        "manage the service",
        manager.file));
  }
}

std::optional<std::string> obstacle_for_root(const Service& service, const ServiceManager& manager,
                                             bool is_installed) {
  // Ours would take its place, without the stores and options that it was given.
  if (!is_installed && !setup::failure_of(manager.confirm)) {
    return "the packaged service is running, with its own settings. Keep it, or first run sudo "
           "systemctl disable --now blobcheck-watch";
  }
  if (const Path program(service.command.front()); platform::others_can_replace(program)) {
    return fmt::format("root would run a program that another user can replace. First run {}",
                       shell_line({"sudo", "install", program.string(), "/usr/local/bin/"})) +
           ", and use that copy";
  }
  // It can name a program for each event.
  if (platform::others_can_replace(service.configuration)) {
    return fmt::format(
        "root would obey {}, which another user can replace. Use root's own, as sudo -H does",
        service.configuration);
  }
  return std::nullopt;
}

void run_or_fail(const ServiceManager& manager, const ServiceManager::Commands& commands) {
  if (const auto failure = setup::failure_of(commands)) {
    throw Failure(
        fmt::format("{}{} {}", *failure, failure->ends_with('.') ? "" : ".", manager.log));
  }
}

bool agrees_to_add(const Path& directory) {
  platform::print_aside(printable(fmt::format("Also cover ComfyUI's {}? [y/N] ", directory)));
  const std::string answer = lower_case(trimmed(platform::read_line().value_or("")));
  return answer == "y" || answer == "yes";
}

class SetupRun {
 public:
  SetupRun(const Options& options, const Path& file)
      : options_(options),
        old_(setup::read_configuration(file)),
        configured_(options_in(old_)),
        new_(old_) {}

  void add() {
    const std::vector<operations::StoreSurvey> usual = stores_in_usual_locations();
    if (options_.operands.empty()) {
      add_what_is_found(usual);
    } else {
      add_operands();
    }
    if (new_.paths.empty()) {
      throw Failure("found no store in the usual locations; name one, as in blobcheck setup DIR");
    }
    describe_paths();
    for (const operations::StoreSurvey& store : usual) {
      if (!is_covered(new_, store.root)) {
        say("Not covered: {}. To add it, run {}", store.root, line_to_add(store.root));
      }
    }
    if (options_.no_service) {
      only_remember();
    } else {
      install();
    }
  }

  void forget() {
    for (const std::string& operand : options_.operands) {
      const Path path = platform::absolute_path(operand);
      const std::size_t before = new_.paths.size();
      for (std::size_t i = before; i-- > 0;) {
        if (is_same_location(new_.paths[i], path)) {
          say("{} forget {}, and leave its files and recovery data.", will(), new_.paths[i]);
          new_ = setup::without_path(new_, i);
        }
      }
      if (new_.paths.size() == before) {
        say("{} is not among the paths in {}.", path, old_.file);
      }
    }
    if (!is_changed()) {
      return;
    }
    describe_configuration();
    if (is_dry_run()) {
      return;
    }
    save();
    forget_verdicts();
    const std::optional<ServiceManager> manager = manager_of_our_service();
    if (options_.no_service || !manager || setup::failure_of(manager->reach)) {
      return;
    }
    // With no path, it would turn to Ollama's store, which may be the one just forgotten.
    if (new_.paths.empty()) {
      run_or_fail(*manager, manager->stop);
      say("Stopped the service, since no path is left.");
    } else if (!setup::failure_of(manager->confirm)) {
      run_or_fail(*manager, manager->start);
      say("Restarted the service.");
    }
  }

 private:
  [[nodiscard]] bool is_dry_run() const { return options_.request.repair.dry_run; }
  [[nodiscard]] bool is_changed() const { return new_.text != old_.text; }
  [[nodiscard]] const char* will() const { return is_dry_run() ? "Would" : "Will"; }

  [[nodiscard]] std::vector<operations::StoreSurvey> survey(
      const stores::Selection& selection) const {
    return operations::survey(selection, configured_.watch.request.protect);
  }

  // Or `status` would go on showing a store that nothing checks any more.
  void forget_verdicts() const {
    std::vector<Path> forgotten = old_.paths;
    std::erase_if(forgotten,
                  [&](const Path& path) { return std::ranges::count(new_.paths, path) > 0; });
    const std::string& named = configured_.watch.state_dir;
    try {
      if (const auto directory = named.empty() ? state::default_state_directory() : Path(named)) {
        state::forget_stores(*directory, forgotten);
      }
      if (kIsLinux && platform::is_administrator() && manager_of_our_service()) {
        state::forget_stores(platform::system_state_directory() / "blobcheck", forgotten);
      }
    } catch (const Failure& failure) {
      complain("warning: " + failure.message() + " (`blobcheck status` will still show the path)");
    }
  }

  // Less those that only their location shows to be stores, such as an empty cache. Named by its
  // path, each of those would make every check incomplete.
  [[nodiscard]] std::vector<operations::StoreSurvey> stores_in_usual_locations() const {
    std::vector<operations::StoreSurvey> found = survey({.all = true});
    std::erase_if(found, [&](const operations::StoreSurvey& store) {
      return store.bytes == 0 && survey({.paths = {store.root}}).empty();
    });
    return found;
  }

  static std::string line_to_add(const Path& path) {
    return shell_line({"blobcheck", "setup", path.string()});
  }

  [[nodiscard]] std::optional<ServiceManager> manager_of_our_service() const {
    if (!platform::home_directory()) {
      return std::nullopt;
    }
    ServiceManager manager = setup::manager_of(service_of_this_user(old_.file));
    if (!setup::uses_configuration(installed_text(manager).value_or(""), old_.file)) {
      return std::nullopt;
    }
    return manager;
  }

  void add_operands() {
    for (const std::string& operand : options_.operands) {
      const Path path = platform::absolute_path(operand);
      const auto is_it = [&](const Path& known) { return is_same_location(known, path); };
      if (std::ranges::any_of(new_.paths, is_it)) {
        continue;
      }
      if (!platform::info_of(path)) {
        throw UsageError(fmt::format("{} does not exist; if it is on a drive, mount that", path));
      }
      new_ = setup::with_path(new_, path);
    }
  }

  void add_what_is_found(const std::vector<operations::StoreSurvey>& usual) {
    for (const operations::StoreSurvey& store : usual) {
      if (!is_covered(new_, store.root)) {
        new_ = setup::with_path(new_, store.root);
      }
    }
    const bool can_ask = !is_dry_run() && platform::is_terminal(platform::Channel::input) &&
                         platform::is_terminal(platform::Channel::errors);
    for (const Path& directory : setup::comfyui_directories()) {
      if (is_covered(new_, directory)) {
        continue;
      }
      if (!can_ask) {
        say("Found ComfyUI's {}. To add it, run {}", directory, line_to_add(directory));
      } else if (agrees_to_add(directory)) {
        new_ = setup::with_path(new_, directory);
      }
    }
  }

  void describe_paths() const {
    say("With no STORE, check, repair, protect and watch cover:");
    for (std::size_t i = 0; i < new_.paths.size(); ++i) {
      say("  {}{}", new_.paths[i], i < old_.paths.size() ? "" : " (new)");
      if (platform::is_absent(new_.paths[i])) {
        say("    is absent, so each check is incomplete until it is back or removed");
      } else {
        describe_stores(survey({.paths = {new_.paths[i]}}));
      }
    }
  }

  static void describe_stores(const std::vector<operations::StoreSurvey>& stores) {
    if (stores.empty()) {
      say("    has no model that you can read, so each check is incomplete until it has one");
      return;
    }
    std::uint64_t bytes = 0;
    std::uint64_t recovery_bytes = 0;
    for (const operations::StoreSurvey& store : stores) {
      bytes += store.bytes;
      recovery_bytes += store.recovery_bytes;
    }
    say("    has {}; parity and copies of small files take about {}", format_size(bytes),
        format_size(recovery_bytes));
    if (!std::ranges::all_of(stores, &operations::StoreSurvey::is_writable)) {
      say("    is read-only for you, so it is checked, but not repaired or protected{}",
          kIsLinux && !platform::is_administrator() ? "; for that, run setup with sudo" : "");
    }
  }

  void describe_configuration() const {
    if (is_changed()) {
      say("{} write the configuration {}", will(), new_.file);
    } else {
      say("The configuration {} needs no change.", new_.file);
    }
  }

  void save() const {
    if (!is_changed()) {
      return;
    }
    // A question may have waited for a long time.
    if (setup::read_configuration(old_.file).text != old_.text) {
      throw Failure(fmt::format("{} has changed meanwhile; run setup again", old_.file));
    }
    setup::write_file(new_.file, *new_.text);
  }

  void only_remember() const {
    describe_configuration();
    if (is_dry_run() || !is_changed()) {
      return;
    }
    save();
    if (manager_of_our_service()) {
      say("The service reads it when it next starts. To restart it now, run {}",
          line_to_add(new_.paths.back()));
    }
  }

  [[nodiscard]] bool guards_server(const Service& service) const {
    if (std::ranges::count(service.command, "--guard") == 0) {
      return false;
    }
    return std::ranges::any_of(survey({.of_service = true}),
                               [&](const auto& store) { return is_covered(new_, store.root); });
  }

  // A dry run only reports it, since it is there to show the rest.
  void require_fit_for_root(const Service& service, const ServiceManager& manager,
                            bool is_installed) const {
    const std::optional<std::string> obstacle = obstacle_for_root(service, manager, is_installed);
    if (obstacle && !is_dry_run()) {
      throw Failure("nothing was changed, because " + *obstacle);
    }
    if (obstacle) {
      say("Without --dry-run, setup would stop here, because {}", *obstacle);
    }
  }

  void install() const {
    Service service = service_for(new_, configured_);
    service.guards_server = guards_server(service);
    const ServiceManager manager = setup::manager_of(service);
    const std::string text = manager.text_for(service);
    const std::optional<std::string> installed = installed_text(manager);
    const std::optional<std::string> unreachable = setup::failure_of(manager.reach);
    if (!unreachable) {
      require_ours(manager, installed);
    }
    if (!unreachable && service.is_for_system) {
      require_fit_for_root(service, manager, installed.has_value());
    }
    describe_configuration();
    if (unreachable && !is_dry_run()) {
      save();
    } else if (installed == text) {
      say("The file of {}, {}, needs no change.", manager.what, manager.file);
    } else {
      describe_service(service, manager, text);
    }
    if (unreachable) {
      say("There is no service manager to install it in, because {}", *unreachable);
      say("To keep the models watched, run this by hand, or from what starts your programs:");
      say("  {}", shell_line(service.command));
      return;
    }
    if (!is_dry_run()) {
      save();
      start(manager, text, installed == text);
    }
    say("{}", setup::lifetime_of(service));
    say("{}", manager.log);
  }

  void describe_service(const Service& service, const ServiceManager& manager,
                        const std::string& text) const {
    say("{} write {} {}, and start it. It runs:", will(), manager.what, manager.file);
    say("  {}", shell_line(service.command));
    say("If you move the program, run setup again.");
    if (is_dry_run()) {
      for (const std::string_view line : split(trimmed(text), '\n')) {
        say("  | {}", line);
      }
    }
  }

  static void start(const ServiceManager& manager, const std::string& text, bool is_installed) {
    if (is_installed && !setup::failure_of(manager.confirm)) {
      say("The service is already running.");
      return;
    }
    if (!is_installed) {
      setup::write_file(manager.file, text);
    }
    run_or_fail(manager, manager.start);
    say("The service is running. To see what it finds, run {}",
        shell_line({"blobcheck", "status"}));
  }

  const Options& options_;
  const setup::Configuration old_;
  const ConfiguredOptions configured_;
  setup::Configuration new_;
};

// It reads no configuration, so a mistake there cannot keep the service in place.
void remove_service(const Path& configuration, bool is_dry_run) {
  const ServiceManager manager = setup::manager_of(service_of_this_user(configuration));
  const std::optional<std::string> installed = installed_text(manager);
  if (!installed) {
    say("There is no service to remove: setup has not written {}", manager.file);
    return;
  }
  require_ours(manager, installed);
  say("{} stop the service, and delete {} {}", is_dry_run ? "Would" : "Will", manager.what,
      manager.file);
  if (is_dry_run) {
    return;
  }
  const std::optional<std::string> unreachable = setup::failure_of(manager.reach);
  if (!unreachable) {
    run_or_fail(manager, manager.stop);
  }
  std::ranges::for_each(manager.leftovers, setup::remove_file);
  setup::remove_file(manager.file);
  if (unreachable) {
    say("If it is running, it will until the next reboot, because {}", *unreachable);
  } else {
    run_or_fail(manager, manager.forget);
  }
  say("The service is removed. The configuration and the recovery data stay.");
}

}  // namespace

int run_setup(const Options& options) {
  if (options.remove && options.no_service && options.operands.empty()) {
    throw UsageError(
        "--remove with no PATH removes only the service, which --no-service rules out");
  }
  try {
    const std::optional<Path> file =
        options.config.empty() ? setup::default_configuration_file() : Path(options.config);
    if (!file) {
      throw Failure("this user has no home directory; name a file with --config");
    }
    if (!options.remove) {
      SetupRun(options, *file).add();
    } else if (options.operands.empty()) {
      remove_service(*file, options.request.repair.dry_run);
    } else {
      SetupRun(options, *file).forget();
    }
    return 0;
  } catch (const setup::BadConfiguration&) {
    throw;
  } catch (const Failure&) {
    complain_of_current_exception();
    return 1;
  }
}

}  // namespace blobcheck::cli
