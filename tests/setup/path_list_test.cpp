#include "setup/path_list.h"

#include "platform/paths.h"
#include "support/testing.h"

namespace blobcheck::setup {
namespace {

Configuration configuration_of(const std::string& text) {
  return parse_configuration(platform::absolute_path("/etc/config.toml"), text);
}

// With N in place of the new entry, which each system spells in its own way.
std::string after_adding(const std::string& text) {
  const Path path = platform::absolute_path("/new");
  std::string changed = *with_path(configuration_of(text), path).text;
  return changed.replace(changed.find(path.string()) - 1, path.string().size() + 2, "N");
}

std::string after_removing(const std::string& text, std::size_t index) {
  return *without_path(configuration_of(text), index).text;
}

TEST_CASE("a path is added in the style of the list") {
  CHECK(after_adding("paths = []") == "paths = [N]");
  CHECK(after_adding("paths = ['a'] # [x]\n") == "paths = ['a', N] # [x]\n");
  CHECK(after_adding("paths = [ 'a', ]\n") == "paths = [ 'a', N, ]\n");
  CHECK(after_adding("paths = [\n\t'a', # ]'\n]\n") == "paths = [\n\t'a', # ]'\n\tN,\n]\n");
  CHECK(after_adding("paths = [\r\n 'a' # x\r\n]") == "paths = [\r\n 'a', # x\r\n N\r\n]");
  CHECK(after_adding("paths = ['a',\n   'b']") == "paths = ['a',\n   'b',\n   N]");
  CHECK(after_adding("paths = [\n  # 'old',\n]") == "paths = [\n  # 'old',\n  N,\n]");
}

TEST_CASE("a file with no list gets one at its end") {
  CHECK(after_adding("") == "paths = [\n  N,\n]\n");
  CHECK(after_adding("# paths = []\r\nquiet = true") ==
        "# paths = []\r\nquiet = true\r\npaths = [\r\n  N,\r\n]\r\n");
}

TEST_CASE("brackets and quotes in strings do not end the list, nor does a mark of UTF-8 move it") {
  CHECK(after_adding("\xEF\xBB\xBF'paths' = [\"]\\\"#\", '''a']''''']") ==
        "\xEF\xBB\xBF'paths' = [\"]\\\"#\", '''a']''''', N]");
  CHECK(after_adding("model = ['x']\npaths = [\"\"\"a\\\"\"\"\"]") ==
        "model = ['x']\npaths = [\"\"\"a\\\"\"\"\", N]");
}

TEST_CASE("a path is removed with its comma and its line, but not its comment") {
  CHECK(after_removing("paths = ['a', 'b', 'c']", 0) == "paths = ['b', 'c']");
  CHECK(after_removing("paths = ['a', 'b', 'c']", 1) == "paths = ['a', 'c']");
  CHECK(after_removing("paths = ['a', 'b', 'c']", 2) == "paths = ['a', 'b']");
  CHECK(after_removing("paths = ['a']\n", 0) == "paths = []\n");
  CHECK(after_removing("paths = [\r\n 'a',\r\n 'b',\r\n]", 0) == "paths = [\r\n 'b',\r\n]");
  CHECK(after_removing("paths = [\n 'a', # x\n 'b'\n]", 0) == "paths = [\n # x\n 'b'\n]");
  CHECK(after_removing("paths = [\n 'a', # x\n 'b'\n]", 1) == "paths = [\n 'a', # x\n]");
  CHECK(after_removing("paths = [ 'a'\n , 'b'\n]", 1) == "paths = [ 'a'\n]");
}

}  // namespace
}  // namespace blobcheck::setup
