#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

// libstdc++ counts an exception's owners where ThreadSanitizer cannot see it, so the last to let go
// of one that passed through a future seems to race with the others.
extern "C" const char* __tsan_default_suppressions() {
  return "race:std::__exception_ptr::exception_ptr::_M_release\n";
}
