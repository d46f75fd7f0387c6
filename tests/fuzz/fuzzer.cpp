// libFuzzer's entry points. $FUZZ_TARGET chooses the target.
#include <cstdint>
#include <cstdlib>
#include <iostream>

#include "fuzz/targets.h"

namespace {

const blobcheck::fuzz::Target* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  const char* const name = std::getenv("FUZZ_TARGET");
  for (const auto& target : blobcheck::fuzz::kTargets) {
    if (name != nullptr && target.name == name) {
      chosen = &target;
      return 0;
    }
  }
  std::cerr << "Set FUZZ_TARGET to the name of a file in tests/fuzz/corpus/.\n";
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
