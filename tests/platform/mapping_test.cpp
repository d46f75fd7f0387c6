#include "platform/mapping.h"

#include <algorithm>

#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::platform {
namespace {

TEST_CASE("a mapping shows the file's bytes, and once the file shrinks is lost and kills nobody") {
  constexpr std::size_t kBytes = 256 << 10;
  const test::Scratch folder;
  folder.write("blob", std::string(kBytes, 'x'));
  const auto mapping = Mapping::of(File::open_to_read(folder.path("blob")), {0, kBytes});
  if (!mapping) {
    WARN_MESSAGE(false, "NOT RUN: this kernel or $TMPDIR's file system gives no mappings");
    return;
  }
  const auto count_of = [&](char letter) {
    return std::count(mapping->bytes().begin(), mapping->bytes().end(),
                      static_cast<std::byte>(letter));
  };
  CHECK(count_of('x') == kBytes);
  CHECK_FALSE(mapping->was_lost());

  folder.write("blob", "");
  CHECK(count_of('\0') == kBytes);
  CHECK(mapping->was_lost());
}

}  // namespace
}  // namespace blobcheck::platform
