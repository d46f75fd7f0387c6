#include "support/system_calls.h"

#include <boost/nowide/convert.hpp>
#include <cstdlib>
#include <stdexcept>

namespace blobcheck::test {

void make_named_pipe(const std::string& path) {
  throw std::runtime_error("no directory of Windows holds a pipe: " + path);
}

void set_variable(const char* name, const std::optional<std::string>& value) {
  using boost::nowide::widen;
  _wputenv_s(widen(name).c_str(), widen(value.value_or("")).c_str());
}

}  // namespace blobcheck::test
