// One store's section of the page: its findings, each with a map of the damage, then its advice and
// its models.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/shell.h"
#include "base/units.h"
#include "report/html/markup.h"
#include "report/phrases.h"

namespace blobcheck::report::html {
namespace {

// What is beyond these is folded away, so that what matters stays near the top.
constexpr std::size_t kUnfoldedFindings = 5;
constexpr std::size_t kUnfoldedModels = 15;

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
    return {size, {}, {}, "the location of the damage is not known"};
  }
  return {};
}

std::string marks(const Ranges& ranges, std::uint64_t extent, std::string_view style_class) {
  const auto position = [&](std::uint64_t offset) {
    return static_cast<double>(std::min(offset, extent)) * kMapCells / static_cast<double>(extent);
  };
  Ranges cells;
  for (const ByteRange& range : ranges) {
    const auto first = std::min(static_cast<std::uint64_t>(position(range.offset)), kMapCells - 1);
    const auto end = static_cast<std::uint64_t>(std::ceil(position(range.end())));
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

// Whose file it is, what is wrong with it, and a map of where.
std::string finding_card(const Finding& finding) {
  const bool has_map =
      finding.severity() == Severity::damage || finding.kind == FindingKind::suspect;
  return fmt::format("<article class=\"{}\"><header>{}{}{}</header>{}{}{}{}{}{}{}</article>\n",
                     finding_tone(finding), badge(finding_tone(finding), name_of(finding.kind)),
                     element("b", "", some_of(finding.models, 6)),
                     element("span", "faint", part_name(finding)),
                     element("p", "", finding.message), has_map ? figure_of(map_of(finding)) : "",
                     element("p", "", damaged_tensors(finding)),
                     element("p", "path", finding.path == "." ? "" : finding.path),
                     element("p", "", actions_text(finding)),
                     labelled_path("its content was found at", finding.found_at),
                     labelled_path(quarantine_lead(finding), finding.quarantined_to));
}

std::string folded(const std::string& summary, const std::string& markup) {
  return markup.empty() ? ""
                        : "<details>" + element("summary", "", summary) + markup + "</details>\n";
}

std::string blob_counts(const StoreReport& store) {
  std::string bar;
  std::string legend;
  const auto add = [&](std::string_view tone, std::uint64_t count, const std::string& words) {
    if (count > 0) {
      bar += fmt::format(R"(<i class="{}" style="flex:{}"></i>)", tone, count);
      legend += element("span", tone, fmt::format("{} {}", count, words));
    }
  };
  add("good", store.blobs.verified, "verified now");
  add("old", store.blobs.unchanged,
      "unchanged since " +
          (store.unchanged_since ? readable_time(*store.unchanged_since) : "an earlier check"));
  add("bad", store.blobs.damaged, "damaged");
  add("unsure", store.blobs.unverified, "not checked");
  if (bar.empty()) {
    return "";
  }
  return fmt::format(
      "<div class=\"counts\">{}</div><div class=\"legend\"><span>{}:</span>{}<span>{} read{}</span>"
      "</div>\n",
      bar, counted(store.blobs.total(), "blob"), legend, format_size(store.bytes_read),
      store.bytes_fetched ? ", " + format_size(*store.bytes_fetched) + " downloaded" : "");
}

template <typename Wanted>
std::string finding_list(const StoreReport& store, std::string_view title, std::size_t unfolded,
                         std::size_t most, const Wanted& wanted) {
  // The rarest kinds go first, so that a flood of one kind hides no other.
  std::map<FindingKind, std::size_t> counts;
  std::vector<const Finding*> findings;
  for (const Finding& finding : store.findings) {
    if (wanted(finding)) {
      ++counts[finding.kind];
      findings.push_back(&finding);
    }
  }
  if (findings.empty()) {
    return "";
  }
  std::stable_sort(findings.begin(), findings.end(), [&](const Finding* a, const Finding* b) {
    return counts[a->kind] < counts[b->kind];
  });
  const std::size_t shown = std::min(findings.size(), most);
  std::string open;
  std::string rest;
  for (std::size_t i = 0; i < shown; ++i) {
    (i < unfolded ? open : rest) += finding_card(*findings[i]);
  }
  return element("h4", "", fmt::format("{} ({})", title, findings.size())) + open +
         folded("Show " + counted(shown - std::min(shown, unfolded),
                                  open.empty() ? "finding" : "more finding"),
                rest) +
         left_out(findings.size() - shown, "more finding");
}

std::string steps(const StoreReport& store, std::size_t most) {
  if (store.advice.empty()) {
    return "";
  }
  std::string out = "<h4>What to do</h4>";
  const std::size_t shown = std::min(store.advice.size(), most);
  for (std::size_t i = 0; i < shown; ++i) {
    const Step& step = store.advice[i];
    if (i == 0 || step.note != store.advice[i - 1].note) {
      out += element("p", "", step.note);
    }
    out += element("pre", "", shell_line(step.command)) + '\n';
  }
  return out + left_out(store.advice.size() - shown, "later step");
}

std::string model_row(const ModelReport& model) {
  std::string state = badge("unsure", "not checked");
  if (model.status != ModelStatus::unverified) {
    state = badge(model.status == ModelStatus::ok ? "good" : "bad", name_of(model.status));
  }
  return fmt::format(R"(<tr><td>{}<td>{}<td class="number wide">{} of {}<td class="number">{})"
                     "\n",
                     state, escaped(model.name), model.intact_blobs, model.blobs,
                     format_size(model.size));
}

std::string model_table(const std::string& rows) {
  return rows.empty() ? ""
                      : R"(<table><tr><th>State<th>Model<th class="number wide">Intact blobs)"
                        R"(<th class="number">Size)" +
                            rows + "</table>";
}

std::string model_list(const StoreReport& store, std::size_t most) {
  if (store.models.empty()) {
    return "";
  }
  std::string open;
  std::string rest;
  std::size_t shown = 0;
  std::size_t hidden = 0;
  for (const auto status : {ModelStatus::damaged, ModelStatus::unverified, ModelStatus::ok}) {
    for (const ModelReport& model : store.models) {
      if (model.status == status && shown < most) {
        const bool in_view = ++shown <= kUnfoldedModels || status == ModelStatus::damaged;
        (in_view ? open : rest) += model_row(model);
        hidden += in_view ? 0 : 1;
      }
    }
  }
  return element("h4", "", fmt::format("Models ({})", store.models.size())) + model_table(open) +
         folded("Show " + counted(hidden, "more model"), model_table(rest)) +
         left_out(store.models.size() - shown, "more model");
}

std::string note_list(const std::vector<std::string>& notes, std::size_t most) {
  std::string out;
  const std::size_t shown = std::min(notes.size(), most);
  for (std::size_t i = 0; i < shown; ++i) {
    out += element("p", "", notes[i]);
  }
  return out.empty() ? "" : "<h4>Notes</h4>" + out + left_out(notes.size() - shown, "note");
}

}  // namespace

std::string_view tone_of(Verdict verdict) {
  return by_verdict(verdict, "bad", "unsure", "good");
}

std::string_view tone_of(const StoreReport& store) {
  const bool has_unchecked =
      std::ranges::count(store.models, ModelStatus::unverified, &ModelReport::status) > 0 ||
      std::ranges::count(store.findings, FindingKind::not_checked, &Finding::kind) > 0;
  return tone_of(store.verdict() == Verdict::clean && has_unchecked ? Verdict::incomplete
                                                                    : store.verdict());
}

std::string store_section(const StoreReport& store, const Report& report, std::size_t id,
                          std::size_t most) {
  const auto open_findings = [&](std::string_view title, Severity severity, std::size_t unfolded) {
    return finding_list(store, title, unfolded, most, [&](const Finding& finding) {
      return finding.is_open(severity) && finding.kind != FindingKind::suspect;
    });
  };
  std::string out = fmt::format(
      "<section id=\"store-{}\"><header>{}{}{}</header>\n", id, element("h3", "", store.path),
      badge(tone_of(store), name_of(store.verdict())), element("span", "faint", store.kind));
  out += blob_counts(store);
  out += open_findings("Damage", Severity::damage, kUnfoldedFindings);
  out += finding_list(store, "Looks corrupt", kUnfoldedFindings, most,
                      [](const Finding& finding) { return finding.kind == FindingKind::suspect; });
  out += open_findings("Not checked", Severity::unverified, kUnfoldedFindings);
  out += finding_list(store, "Repaired", kUnfoldedFindings, most,
                      [](const Finding& finding) { return finding.repaired; });
  out += finding_list(store, "Stores that were not checked", most, most, is_skipped_store);
  out += steps(store, most);
  out += note_list(notes_of(store, report), most);
  if (report.history) {
    out += upkeep_of(store);
  }
  out += model_list(store, 10 * most);
  out += finding_list(store, "Notices", 0, most, [](const Finding& finding) {
    return finding.is_open(Severity::notice) && !is_skipped_store(finding);
  });
  return out + "</section>\n";
}

}  // namespace blobcheck::report::html
