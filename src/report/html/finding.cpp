#include "report/html/finding.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "domain/messages/wording.h"
#include "report/html/markup.h"
#include "report/phrases.h"

namespace blobcheck::report::html {
namespace {

// The map's width in its own units. A mark is at least one wide, so that one bad byte shows.
constexpr std::uint64_t kMapCells = 200;
constexpr std::size_t kMostRangesInWords = 3;

struct DamageMap {
  std::uint64_t extent = 0;
  Ranges wrong;
  Ranges absent;
  std::string caption;
};

std::string ranges_in_words(const Finding& finding) {
  std::vector<std::string> parts;
  for (const ByteRange& range : finding.ranges) {
    if (parts.size() < kMostRangesInWords) {
      parts.push_back(fmt::format("{} at {}", format_size(range.length),
                                  range.offset == 0 ? "the start" : format_size(range.offset)));
    }
  }
  std::string text = join(parts, ", ");
  if (const auto rest = finding.ranges.size() - parts.size() + finding.ranges_omitted; rest > 0) {
    text += " and " + counted(rest, "more range");
  }
  if (finding.ranges_omitted > 0) {
    text += fmt::format(" ({} not drawn)", finding.ranges_omitted);
  }
  return text;
}

DamageMap map_of(const Finding& finding) {
  const std::uint64_t size = finding.size.value_or(0);
  const auto declared =
      static_cast<std::uint64_t>(std::max<std::int64_t>(finding.declared_size.value_or(0), 0));
  if (finding.kind == FindingKind::missing) {
    return {declared, {}, {{0, declared}}, "all of it is missing"};
  }
  if (finding.kind == FindingKind::truncated && declared > size) {
    return {declared,
            without(finding.ranges, {{size, declared - size}}),
            {{size, declared - size}},
            "the last " + format_size(declared - size) + " missing"};
  }
  if (finding.kind == FindingKind::oversized && finding.declared_size && size > declared) {
    Ranges wrong = finding.ranges;
    wrong.push_back({declared, size - declared});
    return {size, wrong, {}, format_size(size - declared) + " too long"};
  }
  if (!finding.ranges.empty()) {
    return {size, finding.ranges, {}, ranges_in_words(finding)};
  }
  if (finding.kind == FindingKind::digest_mismatch) {
    return {size, {}, {}, "where the damage lies is not known"};
  }
  return {};
}

std::string marks(const Ranges& ranges, std::uint64_t extent, std::string_view style_class) {
  const auto place = [&](std::uint64_t offset) {
    return static_cast<double>(std::min(offset, extent)) * kMapCells / static_cast<double>(extent);
  };
  Ranges cells;
  for (const ByteRange& range : ranges) {
    const auto first = std::min(static_cast<std::uint64_t>(place(range.offset)), kMapCells - 1);
    const auto end = static_cast<std::uint64_t>(std::ceil(place(range.end())));
    cells.push_back({first, std::clamp(end, first + 1, kMapCells) - first});
  }
  std::string out;
  for (const ByteRange& run : joined(cells)) {
    out += fmt::format(R"(<rect class="{}" x="{}" width="{}" height="1"/>)", style_class,
                       run.offset, run.length);
  }
  return out;
}

std::string figure_of(const DamageMap& map) {
  if (map.extent == 0) {
    return "";
  }
  return fmt::format(
      R"(<figure><svg class="{0}" viewBox="0 0 {1} 1" preserveAspectRatio="none" role="img" )"
      R"(aria-label="{2}">{3}{4}</svg><figcaption><span>0</span><span>{2}</span><span>{5}</span>)"
      "</figcaption></figure>",
      map.wrong.empty() && map.absent.empty() ? "unknown" : "known", kMapCells,
      escaped(map.caption), marks(map.absent, map.extent, "absent"),
      marks(map.wrong, map.extent, "wrong"), format_size(map.extent));
}

std::string_view finding_tone(const Finding& finding) {
  if (finding.repaired) {
    return "good";
  }
  if (finding.severity() == Severity::notice) {
    return "plain";
  }
  return finding.severity() == Severity::damage ? "bad" : "unsure";
}

std::string labelled_path(std::string_view words, const std::optional<StorePath>& path) {
  return path ? fmt::format("<p>{} {}</p>", words, element("code", "", path->text())) : "";
}

}  // namespace

std::string finding_card(const Finding& finding) {
  return fmt::format("<article class=\"{}\"><header>{}{}{}</header>{}{}{}{}{}{}{}</article>\n",
                     finding_tone(finding), badge(finding_tone(finding), name_of(finding.kind)),
                     element("b", "", some_of(finding.models, 6)),
                     element("span", "faint", part_name(finding)),
                     element("p", "", words_for(finding.message)),
                     finding.severity() == Severity::damage ? figure_of(map_of(finding)) : "",
                     element("p", "", damaged_tensors(finding)),
                     element("p", "path", finding.path == "." ? "" : finding.path),
                     element("p", "", words_for(finding.actions)),
                     labelled_path("Its bytes are at", finding.found_at),
                     labelled_path(was_patched(finding) ? "The overwritten bytes are in"
                                   : finding.modified   ? "Your version is now"
                                                        : "The damaged file is now",
                                   finding.quarantined_to));
}

}  // namespace blobcheck::report::html
