#include "base/system.h"
#include "stores/catalogue.h"
#include "stores/ollama/locations.h"
#include "support/ollama_store.h"
#include "support/testing.h"

namespace blobcheck::stores::ollama {
namespace {

using Variables = std::map<std::string, std::string>;

TEST_CASE("an Ollama store has the proxy variables of the service, by their upper-case names" *
          doctest::skip(!kIsLinux)) {
  const test::OllamaStore store;
  const test::Scratch units;
  const test::ScopedVariable unit_path("SYSTEMD_UNIT_PATH", Path(units.path()).string());
  const auto proxies = [&] { return find_stores({{store.path()}}).at(0).rules.proxy_variables; };
  units.write("ollama.service.d/proxy.conf",
              "[Service]\nEnvironment=HTTPS_PROXY=http://a%%40b@127.0.0.1:1 https_proxy=other\n"
              "Environment=no_proxy=localhost HTTP_PROXY=gone\nUnsetEnvironment=HTTP_PROXY\n");
  CHECK(proxies().empty());
  units.write("ollama.service", "[Service]\n");
  CHECK(proxies() ==
        Variables{{"HTTPS_PROXY", "http://a%40b@127.0.0.1:1"}, {"NO_PROXY", "localhost"}});
}

}  // namespace
}  // namespace blobcheck::stores::ollama
