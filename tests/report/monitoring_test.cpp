#include "report/formats.h"

#include <algorithm>

#include "base/escape.h"
#include "support/bytes.h"
#include "support/testing.h"

namespace blobcheck::report {
namespace {

std::string plugin_output(const std::vector<Finding>& findings) {
  return to_monitoring({.stores = {{.path = "/s", .blobs = {2, 3}, .findings = findings}}});
}

TEST_CASE("plugin output starts with the verdict's status") {
  CHECK(plugin_output({{FindingKind::stray}}).starts_with("BLOBCHECK OK - "));
  CHECK(plugin_output({{FindingKind::missing}}).starts_with("BLOBCHECK CRITICAL - "));
  CHECK(plugin_output({{FindingKind::unreadable}}).starts_with("BLOBCHECK UNKNOWN - "));
}

TEST_CASE("plugin output counts verified and unchanged blobs apart") {
  CHECK(test::contains(plugin_output({}), " | verified=2;;;0 unchanged=3;;;0 damaged=0;"));
}

TEST_CASE("plugin output gives an error, and is unknown even if its one store is clean") {
  const std::string text = to_monitoring({.stores = {{.path = "/s"}}, .errors = {"no shard 1"}});
  CHECK(text.starts_with("BLOBCHECK UNKNOWN - no damage found, but the check is incomplete"));
  CHECK(test::contains(text, "\nerror: no shard 1\n"));
}

TEST_CASE("plugin output lists a skipped store before any number of symlinks, and stays OK") {
  std::vector<Finding> findings(30, {FindingKind::not_checked, "l", "a symlink"});
  findings.push_back({.kind = FindingKind::not_checked, .message = "/other", .role = "store"});
  const std::string text = plugin_output(findings);
  CHECK(text.starts_with("BLOBCHECK OK - "));
  CHECK(test::contains(text, "\nnotice: /other\nnotice: a symlink\n"));
  CHECK_FALSE(test::contains(plugin_output({{FindingKind::stray}}), "notice"));
}

TEST_CASE("no name adds a bar or a line to plugin output") {
  const std::string name = "a|b=1\nc";
  const std::string text =
      to_monitoring({.only_models = {name},
                     .stores = {{.path = name,
                                 .models = {{name, ModelStatus::damaged}},
                                 .findings = {{FindingKind::missing, name, name, {name}}}}},
                     .errors = {name}});
  CHECK(std::count(text.begin(), text.end(), '|') == 1);
  CHECK(std::count(text.begin(), text.end(), '\n') == 4);
}

TEST_CASE("plugin output is cut to under 8 KiB between characters, and says so") {
  std::string path;
  for (int i = 0; i < 500; ++i) {
    path += "\u20ac";
  }
  const std::string text = plugin_output(std::vector<Finding>(1000, {FindingKind::missing, path}));
  CHECK(text.size() < 8192);
  CHECK(valid_utf8(text) == text);
  CHECK(test::contains(text, "... and 981 more"));
}

}  // namespace
}  // namespace blobcheck::report
