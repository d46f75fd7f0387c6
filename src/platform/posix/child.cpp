#include "platform/child.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <optional>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "platform/file_info.h"
#include "platform/posix/calls.h"
#include "platform/posix/spawning.h"
#include "platform/process.h"

namespace blobcheck::platform {
namespace {

void check_spawn_step(int code) {
  if (code != 0) {
    throw ErrnoError(Operation::open, {}, code);
  }
}

// If one of our own standard descriptors is closed, a pipe would get its number.
File above_standard_descriptors(const File& file) {
  const auto duplicate = [&] {
    return fcntl(descriptor_of(file), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  };
  return adopt(checked(Operation::open, {}, duplicate), {});
}

ChildPipe make_child_pipe() {
  std::array<int, 2> ends{};
  checked(Operation::open, {}, [&] { return pipe(ends.data()); });
  const ChildPipe made{adopt(ends[0], {}), adopt(ends[1], {})};
  return {above_standard_descriptors(made.read_end), above_standard_descriptors(made.write_end)};
}

std::string read_what_waits(const ChildPipe& from) {
  std::string piece(kMostProgramOutput, '\0');
  const ssize_t count = read(descriptor_of(from.read_end), piece.data(), piece.size());
  piece.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return piece;
}

std::vector<char*> environment_for_child() {
  std::vector<char*> entries;
  for (char** entry = environment_entries(); entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with("NOTIFY_SOCKET=") && !text.starts_with("WATCHDOG_") &&
        !text.starts_with("JOURNAL_STREAM=")) {
      entries.push_back(*entry);
    }
  }
  entries.push_back(nullptr);
  return entries;
}

struct SpawnSettings {
  SpawnSettings() {
    check_spawn_step(posix_spawn_file_actions_init(&actions));
    check_spawn_step(posix_spawnattr_init(&attributes));
  }
  SpawnSettings(const SpawnSettings&) = delete;
  SpawnSettings& operator=(const SpawnSettings&) = delete;
  ~SpawnSettings() {
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
  }

  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};
};

// It leads a process group of its own, so that one signal reaches all that it starts.
pid_t spawn_child(std::vector<std::string> words, const std::array<const File*, 3>& standard) {
  SpawnSettings settings;
  int number = 0;
  for (const File* const file : standard) {
    check_spawn_step(
        posix_spawn_file_actions_adddup2(&settings.actions, descriptor_of(*file), number++));
  }
  sigset_t signals{};
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&settings.attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&settings.attributes, &signals);
  posix_spawnattr_setflags(&settings.attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  check_spawn_step(withhold_the_rest(settings.actions, settings.attributes));

  std::vector<char*> arguments;
  for (std::string& word : words) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  pid_t pid = 0;
  check_spawn_step(posix_spawnp(&pid, arguments[0], &settings.actions, &settings.attributes,
                                arguments.data(), environment_for_child().data()));
  return pid;
}

}  // namespace

bool can_find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return !is_absent(name);
  }
  const std::string directories = environment("PATH").value_or("/bin:/usr/bin");
  return std::ranges::any_of(split(directories, ':'), [&](std::string_view directory) {
    return is_regular_file(Path(std::string(directory)) / name);
  });
}

// We keep the child's ends open too, so no write of ours can raise SIGPIPE.
struct Child::Handles {
  ChildPipe input = make_child_pipe();
  ChildPipe output = make_child_pipe();
  ChildPipe errors = make_child_pipe();
  std::string_view unwritten;
  std::optional<pid_t> pid;  // Until it has been waited for.
};

Child::Child(const ProgramRequest& request) : handles_(std::make_unique<Handles>()) {
  Handles& own = *handles_;
  for (const File* const end : {&own.input.write_end, &own.output.read_end, &own.errors.read_end}) {
    checked(Operation::open, {}, [&] { return fcntl(descriptor_of(*end), F_SETFL, O_NONBLOCK); });
  }
  // If whoever started us ignored this signal, the system would discard the child's status.
  (void)std::signal(SIGCHLD, SIG_DFL);
  own.unwritten = request.input;
  own.pid = spawn_child(request.words,
                        {&own.input.read_end, &own.output.write_end, &own.errors.write_end});
}

Child::~Child() {
  if (const std::optional<pid_t> pid = handles_->pid) {
    kill(-*pid, SIGKILL);
    kill(*pid, SIGKILL);  // It may have left its group.
    uninterrupted([&] { return waitpid(*pid, nullptr, 0); });
  }
}

void Child::feed_input() {
  std::string_view& rest = handles_->unwritten;
  File& end = handles_->input.write_end;
  if (!rest.empty()) {
    const ssize_t count = write(descriptor_of(end), rest.data(), rest.size());
    rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
  if (rest.empty()) {
    const File closed_here = std::move(end);
  }
}

std::string Child::read_output() {
  return read_what_waits(handles_->output);
}

std::string Child::read_errors() {
  return read_what_waits(handles_->errors);
}

bool Child::has_ended(ProgramResult& result) {
  int status = 0;
  const pid_t pid = handles_->pid.value();
  if (checked(Operation::open, {}, [&] { return waitpid(pid, &status, WNOHANG); }) == 0) {
    return false;
  }
  handles_->pid.reset();
  if (WIFEXITED(status)) {
    result.end = ProgramResult::End::exited;
    result.status = WEXITSTATUS(status);
  } else {
    result.end = ProgramResult::End::signalled;
    result.status = WTERMSIG(status);
  }
  return true;
}

}  // namespace blobcheck::platform
