// Stands in for the C library's calls on files. Each has the library's name only for the linker,
// and plain arguments where the library's are variadic, which Linux passes in the same way.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/types.h>

#include <cerrno>
#include <cstdint>

#include "apple_fat.h"
#include "plan.h"

namespace blobcheck::shim {
namespace {

template <typename Result, typename... Arguments>
Result pass_on(const Effect& effect, const char* symbol, Arguments... arguments) {
  if (effect.error != 0) {
    errno = effect.error;
    return -1;
  }
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, symbol))(arguments...);
}

size_t allowed(const Effect& effect, size_t count) {
  return effect.is_short ? (count + 1) / 2 : count;
}

const char* kind_of_open(int flags) {
  return (flags & O_CREAT) != 0 ? "create" : "open";
}

}  // namespace

int on_open(const char* path, int flags, mode_t mode) asm("open64");
int on_open(const char* path, int flags, mode_t mode) {
  return pass_on<int>(announce(kind_of_open(flags), path), "open64", path, flags, mode);
}

int on_openat(int directory, const char* name, int flags, mode_t mode) asm("openat64");
int on_openat(int directory, const char* name, int flags, mode_t mode) {
  const Effect effect = announce(kind_of_open(flags), path_of(directory, name));
  const int file = pass_on<int>(effect, "openat64", directory, name, flags, mode);
  if (file >= 0 && (flags & O_CREAT) != 0) {
    apple_fat::add_companion(path_of(directory, name));
  }
  return file;
}

// The library has no function for openat2.
long on_syscall(long number, long a, const char* b, long c, long d, long e, long f) asm("syscall");
long on_syscall(long number, long a, const char* b, long c, long d, long e, long f) {
  const Effect effect = number == SYS_openat2 ? announce("open", b) : Effect();
  return pass_on<long>(effect, "syscall", number, a, b, c, d, e, f);
}

int on_fstat(int file, void* status) asm("fstat64");
int on_fstat(int file, void* status) {
  const int result = pass_on<int>(announce("stat", path_of(file)), "fstat64", file, status);
  if (result == 0) {
    apple_fat::adjust_status(path_of(file), status);
  }
  return result;
}

int on_fstatat(int directory, const char* name, void* status, int flags) asm("fstatat64");
int on_fstatat(int directory, const char* name, void* status, int flags) {
  const Effect effect = announce("stat", path_of(directory, name));
  const int result = pass_on<int>(effect, "fstatat64", directory, name, status, flags);
  if (result == 0) {
    apple_fat::adjust_status(path_of(directory, name), status);
  }
  return result;
}

ssize_t on_getdents(int directory, void* buffer, size_t count) asm("getdents64");
ssize_t on_getdents(int directory, void* buffer, size_t count) {
  return pass_on<ssize_t>(announce("list", path_of(directory)), "getdents64", directory, buffer,
                          count);
}

ssize_t on_pread(int file, std::uint8_t* buffer, size_t count, off_t offset) asm("pread64");
ssize_t on_pread(int file, std::uint8_t* buffer, size_t count, off_t offset) {
  const Effect effect = announce("read", path_of(file));
  const auto got = pass_on<ssize_t>(effect, "pread64", file, buffer, count, offset);
  if (got > 0 && effect.garbles) {
    buffer[got / 2] ^= 1U;
  }
  return got > 0 ? static_cast<ssize_t>(allowed(effect, static_cast<size_t>(got))) : got;
}

ssize_t on_pwrite(int file, const void* bytes, size_t count, off_t offset) asm("pwrite64");
ssize_t on_pwrite(int file, const void* bytes, size_t count, off_t offset) {
  const Effect effect = announce("write", path_of(file));
  return pass_on<ssize_t>(effect, "pwrite64", file, bytes, allowed(effect, count), offset);
}

int on_ftruncate(int file, off_t size) asm("ftruncate64");
int on_ftruncate(int file, off_t size) {
  return pass_on<int>(announce("resize", path_of(file)), "ftruncate64", file, size);
}

int on_fchmod(int file, mode_t mode) asm("fchmod");
int on_fchmod(int file, mode_t mode) {
  return pass_on<int>(announce("chmod", path_of(file)), "fchmod", file, mode);
}

int on_fsync(int file) asm("fsync");
int on_fsync(int file) {
  return pass_on<int>(announce("sync", path_of(file)), "fsync", file);
}

int on_fdatasync(int file) asm("fdatasync");
int on_fdatasync(int file) {
  return pass_on<int>(announce("sync", path_of(file)), "fdatasync", file);
}

int on_mkdirat(int directory, const char* name, mode_t mode) asm("mkdirat");
int on_mkdirat(int directory, const char* name, mode_t mode) {
  const std::string path = path_of(directory, name);
  const int result = pass_on<int>(announce("mkdir", path), "mkdirat", directory, name, mode);
  if (result == 0) {
    apple_fat::add_companion(path);
  }
  return result;
}

int on_unlinkat(int directory, const char* name, int flags) asm("unlinkat");
int on_unlinkat(int directory, const char* name, int flags) {
  const std::string path = path_of(directory, name);
  const int result = pass_on<int>(announce("unlink", path), "unlinkat", directory, name, flags);
  if (result == 0) {
    apple_fat::remove_companion(path);
  }
  return result;
}

int on_linkat(int from, const char* name, int to, const char* as, int flags) asm("linkat");
int on_linkat(int from, const char* name, int to, const char* as, int flags) {
  Effect effect = announce("link", path_of(from, name));
  if (apple_fat::holds(path_of(from, name))) {
    effect.error = ENOTSUP;
  }
  return pass_on<int>(effect, "linkat", from, name, to, as, flags);
}

int on_renameat(int from, const char* name, int to, const char* as) asm("renameat");
int on_renameat(int from, const char* name, int to, const char* as) {
  const int result =
      pass_on<int>(announce("rename", path_of(to, as)), "renameat", from, name, to, as);
  if (result == 0) {
    apple_fat::move_companion(path_of(from, name), path_of(to, as));
  }
  return result;
}

int on_renameat2(int from, const char* name, int to, const char* as, int flags) asm("renameat2");
int on_renameat2(int from, const char* name, int to, const char* as, int flags) {
  const Effect effect = announce("rename", path_of(from, name));
  const int result = pass_on<int>(effect, "renameat2", from, name, to, as, flags);
  if (result == 0) {
    apple_fat::move_companion(path_of(from, name), path_of(to, as));
  }
  return result;
}

// Told afterwards, when the bytes are about to be hashed.
void* on_mmap(void* start, size_t length, int rights, int flags, int file,
              off_t offset) asm("mmap64");
void* on_mmap(void* start, size_t length, int rights, int flags, int file, off_t offset) {
  if (file >= 0 && is_evicted(path_of(file))) {
    errno = EDEADLK;
    return MAP_FAILED;
  }
  const auto real = reinterpret_cast<decltype(&on_mmap)>(dlsym(RTLD_NEXT, "mmap64"));
  void* const mapping = real(start, length, rights, flags, file, offset);
  if (mapping != MAP_FAILED && file >= 0) {
    announce("mapped", watched_directory());
  }
  return mapping;
}

}  // namespace blobcheck::shim
