#include "support/fixtures.h"

#include "platform/process.h"

namespace blobcheck::test {

std::string fixture(const std::string& relative) {
  // The tests may run on another machine than built them.
  return platform::environment("BLOBCHECK_FIXTURES").value_or(BLOBCHECK_FIXTURES) + "/" + relative;
}

}  // namespace blobcheck::test
