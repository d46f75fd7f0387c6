#pragma once

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace blobcheck::test {

// Runs `work` in a copy of this process, where it may change signals and limits. Gives the status
// that it returns or exits with, or minus the signal that ended it.
template <typename Work>
int fate_of(const Work& work) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit none{0, 0};
    setrlimit(RLIMIT_CORE, &none);
    for (const int number : {SIGBUS, SIGINT, SIGTERM}) {
      (void)std::signal(number, SIG_DFL);
    }
    try {
      _exit(work());
    } catch (...) {
      _exit(99);
    }
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) {
    return 98;
  }
  return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace blobcheck::test
