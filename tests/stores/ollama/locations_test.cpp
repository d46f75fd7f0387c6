#include "stores/ollama/locations.h"

#include "support/testing.h"

namespace blobcheck::stores::ollama {
namespace {

std::string config_line(const std::string& place) {
  return R"(level=INFO msg="server config" env="map[HTTP_PROXY: OLLAMA_MODELS:)" + place +
         " OLLAMA_NOPRUNE:false no_proxy:]\"\r\n";
}

TEST_CASE("the server's log gives its store, with spaces, backslashes and any script") {
  CHECK(location_in_server_log("starting\n" + config_line("D:\\\\my mod\u00e8les\\\\x")) ==
        "D:\\my mod\u00e8les\\x");
  CHECK(location_in_server_log(config_line(R"(/a\u00a0b)")) == "/a\u00a0b");
}

TEST_CASE("a log that is cut short, or only mentions the variable, gives no store") {
  const std::string line = config_line("/models/mine");
  CHECK_FALSE(location_in_server_log(line.substr(0, line.find("/mine"))));
  CHECK_FALSE(location_in_server_log("prompt: OLLAMA_MODELS:/x OLLAMA_NOPRUNE:false\n"));
  CHECK_FALSE(location_in_server_log(config_line(R"(/a\x01)")));
}

}  // namespace
}  // namespace blobcheck::stores::ollama
