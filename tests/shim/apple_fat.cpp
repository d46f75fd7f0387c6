#include "apple_fat.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <limits>

#include "plan.h"

namespace blobcheck::shim::apple_fat {
namespace {

std::string companion_of(std::string path) {
  return path.insert(path.rfind('/') + 1, "._");
}

}  // namespace

bool holds(const std::string& path) {
  return !setting("SHIM_APPLE_FAT").empty() && path.starts_with(watched_directory());
}

// Not through openat() or unlinkat(), which are ours.
void add_companion(const std::string& path) {
  if (!holds(path)) {
    return;
  }
  std::string header("\0\5\26\7\0\2\0\0Mac OS X        ", 24);
  header.resize(4096);
  const auto file = static_cast<int>(syscall(SYS_openat, AT_FDCWD, companion_of(path).c_str(),
                                             O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
  if (write(file, header.data(), header.size()) < 0) {
    std::abort();
  }
  close(file);
}

void remove_companion(const std::string& path) {
  if (holds(path)) {
    syscall(SYS_unlinkat, AT_FDCWD, companion_of(path).c_str(), 0);
  }
}

void move_companion(const std::string& from, const std::string& to) {
  remove_companion(from);
  add_companion(to);
}

void adjust_status(const std::string& path, void* status) {
  if (!holds(path)) {
    return;
  }
  static std::atomic<ino_t> next_number{std::numeric_limits<ino_t>::max()};
  auto& facts = *static_cast<struct stat*>(status);
  facts.st_mtim.tv_nsec -= facts.st_mtim.tv_nsec % 10'000'000;
  facts.st_ctim = facts.st_mtim;
  if (S_ISREG(facts.st_mode) && facts.st_size == 0) {
    facts.st_ino = next_number--;
  }
}

}  // namespace blobcheck::shim::apple_fat
