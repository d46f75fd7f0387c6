#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

// libstdc++ counts an exception's owners where ThreadSanitizer cannot see it, so the last to let go
// of one that passed through a future seems to race with the others. The pool's task holds such a
// future, and the frames between may be missing from the stack.
extern "C" const char* __tsan_default_suppressions() {
  return "race:std::__exception_ptr::exception_ptr::_M_release\n"
         "race:optional<blobcheck::ThreadPool::Shared::Task>::~optional\n";
}
