#include "stores/search.h"

#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::stores {
namespace {

TEST_CASE("a search finds the nearest stores first, and says so if a limit ends it") {
  const test::Scratch top;
  top.write("a/b/c/far/oci-layout", "{}");
  top.write("near/oci-layout", "{}");
  const auto whole = search_below({top.path()}, {}, {});
  REQUIRE(whole.size() == 2);
  CHECK(whole[1].path == top.path("a/b/c/far"));

  const auto cut = search_below({top.path()}, {.most_directories = 3}, {});
  REQUIRE(cut.size() == 2);
  CHECK(cut[0].path == top.path("near"));
  CHECK(cut[1].what == SkippedPath::What::unfinished_search);
  CHECK(search_below({top.path()}, {.most_time = {}}, {}).back().what ==
        SkippedPath::What::unfinished_search);
}

}  // namespace
}  // namespace blobcheck::stores
