#pragma once

#include <string>

namespace blobcheck::test {

// The path of something in tests/fixtures/.
std::string fixture(const std::string& relative);

}  // namespace blobcheck::test
