#include "repair/protection/layout.h"

#include "support/fixtures.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::repair {
namespace {

constexpr std::string_view kPlace = "manifests/h/n/m/t";
constexpr std::string_view kManifest = R"({"schemaVersion":2,"layers":[]})";

std::string released_copy() {
  return test::read_file(test::fixture("formats/manifest-copy-1"));
}

TEST_CASE("version 1 of a manifest's copy decodes completely, and is what is written") {
  const StorePath path = StorePath::parse(kPlace).value_or(StorePath());
  CHECK(decode_manifest_copy(released_copy(), path) == kManifest);
  CHECK(encode_manifest_copy(path, kManifest) == released_copy());
}

TEST_CASE("a manifest's copy with any byte changed, or of another path, gives nothing") {
  const StorePath path = StorePath::parse(kPlace).value_or(StorePath());
  CHECK_FALSE(decode_manifest_copy(released_copy(), path.parent()));
  for (std::size_t i = 0; i < released_copy().size(); ++i) {
    std::string file = released_copy();
    file[i] = static_cast<char>(file[i] ^ 1);
    CHECK_FALSE(decode_manifest_copy(file, path));
  }
}

}  // namespace
}  // namespace blobcheck::repair
