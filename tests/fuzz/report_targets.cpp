#include <algorithm>

#include "base/escape.h"
#include "base/text.h"
#include "fuzz/targets.h"
#include "report/formats.h"
#include "report/json.h"
#include "report/merge/merge.h"
#include "report/text.h"

namespace blobcheck::fuzz {
namespace {

void require_printable_lines(std::string_view text, const char* promise) {
  for (const std::string_view line : split(text, '\n')) {
    require(printable(line) == line, promise);
  }
}

void check_formats(const Report& whole) {
  require_printable_lines(report::to_text(whole, false), "text cannot steer a terminal");

  const std::string plugin = report::to_monitoring(whole);
  require_printable_lines(plugin, "a plugin's output is printable");
  require(plugin.starts_with("BLOBCHECK OK") == (whole.verdict() == Verdict::clean),
          "only a clean report is OK");
  require(std::count(plugin.begin(), plugin.end(), '|') == 1, "no name starts performance data");

  const std::string metrics = report::to_prometheus(whole);
  require(valid_utf8(metrics) == metrics, "metrics are UTF-8");
  for (const std::string_view line : split(trimmed(metrics), '\n')) {
    require(line.starts_with("# ") || line.starts_with("blobcheck_"), "no name starts a line");
  }

  const std::string page = report::to_html(whole);
  require(page.find("<script") == std::string::npos && page.find('\0') == std::string::npos,
          "no name becomes markup");
}

}  // namespace

// The input is reports with a form feed between them.
bool reports(std::string_view input) {
  std::vector<Report> parts;
  for (const std::string_view text : split(input, '\f')) {
    try {
      parts.push_back(report::from_json(text));
    } catch (const report::NotAReport&) {
      return false;
    }
  }
  const Report merged = report::merge(parts);
  const auto is = [](Verdict verdict) {
    return [verdict](const Report& part) { return part.verdict() == verdict; };
  };
  require(merged.verdict() != Verdict::damaged ||
              std::any_of(parts.begin(), parts.end(), is(Verdict::damaged)),
          "merging invents no damage");
  if (parts.size() == 1 && parts[0].stores.size() == 1 && !parts[0].stores[0].started) {
    require(merged.verdict() != Verdict::clean || (parts[0].verdict() == Verdict::clean &&
                                                   parts[0].shard.value_or(Shard()).count == 1),
            "one report merges to clean only if it is clean and whole");
  }
  const std::string json = report::to_json(merged);
  require(report::to_json(report::from_json(json)) == json, "a merged report reads back");
  if (!merged.stores.empty()) {
    require(report::to_json(report::merge({report::from_json(json)})) == json,
            "merging a merged report changes nothing");
  }
  check_formats(merged);
  return true;
}

}  // namespace blobcheck::fuzz
