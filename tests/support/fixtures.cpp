#include "support/fixtures.h"

namespace blobcheck::test {

std::string fixture(const std::string& relative) {
  return BLOBCHECK_FIXTURES "/" + relative;
}

}  // namespace blobcheck::test
