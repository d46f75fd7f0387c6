#include "base/escape.h"
#include "base/text.h"
#include "fuzz/targets.h"
#include "support/fixtures.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::fuzz {

TEST_CASE("every parser keeps its promises on its corpus, accepting some and refusing some") {
  for (const Target& target : kTargets) {
    const std::string name(target.name);
    const std::string corpus = test::read_file(test::fixture("../fuzz/corpus/" + name));
    const auto lines = split(trimmed(corpus), '\n');
    std::size_t accepted = 0;
    for (std::size_t i = 0; i < lines.size(); ++i) {
      INFO("tests/fuzz/corpus/", name, ", line ", i + 1);
      CHECK_NOTHROW(accepted += target.run(percent_decoded(lines[i])) ? 1U : 0U);
    }
    INFO(name);
    CHECK(accepted > 0);
    CHECK(accepted < lines.size());
  }
}

}  // namespace blobcheck::fuzz
