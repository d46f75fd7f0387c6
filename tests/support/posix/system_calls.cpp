#include "support/system_calls.h"

#include <sys/stat.h>

#include <cstdlib>
#include <stdexcept>

namespace blobcheck::test {

void make_named_pipe(const std::string& path) {
  if (mkfifo(path.c_str(), 0600) != 0) {
    throw std::runtime_error("cannot make " + path);
  }
}

void set_variable(const char* name, const std::optional<std::string>& value) {
  if (value) {
    setenv(name, value->c_str(), 1);
  } else {
    unsetenv(name);
  }
}

}  // namespace blobcheck::test
