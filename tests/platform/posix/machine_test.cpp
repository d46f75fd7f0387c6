#include "platform/linux/machine_id.h"

#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck {
namespace {

TEST_CASE("a machine has an id only if the file holds 32 hex digits that are not all zero") {
  const test::Scratch scratch;
  const std::string id = "0123456789abcdef0123456789abcdef";
  const auto id_in = [&](const std::string& text) {
    scratch.write("id", text);
    return platform::machine_id_in(scratch.path("id"));
  };
  CHECK(id_in(id + '\n').value_or("") == id);
  for (const std::string& text :
       Texts{"", "uninitialized\n", std::string(32, '0'), std::string(32, 'x'), id + id + id}) {
    CHECK_FALSE(id_in(text).has_value());
  }
  CHECK_FALSE(platform::machine_id_in(scratch.path("absent")).has_value());
}

}  // namespace
}  // namespace blobcheck
