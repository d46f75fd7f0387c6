#include "stores/search.h"

#include "stores/ollama/places.h"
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

  const auto cut = search_below({top.path()}, {.most_folders = 3}, {});
  REQUIRE(cut.size() == 2);
  CHECK(cut[0].path == top.path("near"));
  CHECK(cut[1].what == Sighting::What::unfinished_search);
  CHECK(search_below({top.path()}, {.most_time = {}}, {}).back().what ==
        Sighting::What::unfinished_search);
}

TEST_CASE("the service's store is read from its unit, its drop-ins and its environment files" *
          needs_posix()) {
  const test::Scratch units;
  units.write("ollama.service", "[Service]\r\nEnvironment=A=1 OLLAMA_MODELS=/plain\r\n");
  units.write("ollama.service.d/a.conf", "Environment = 'OLLAMA_MODELS=/with space' B=2\n");
  units.write("ollama.service.d/b.conf", "EnvironmentFile=-" + units.path("default"));
  units.write("default", "#OLLAMA_MODELS=/comment\nOLLAMA_MODELS=\"/from file\"\n");
  units.write("ollama.service.d/c.conf", "#Environment=OLLAMA_MODELS=/comment\n");
  units.write("ollama.service.d/d.conf~", "Environment=OLLAMA_MODELS=/backup\n");
  CHECK(ollama::places_of_service({units.path(), units.path("absent")}) ==
        std::vector<Path>{"/plain", "/with space", "/from file"});
}

}  // namespace
}  // namespace blobcheck::stores
