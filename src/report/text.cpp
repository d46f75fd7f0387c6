#include "report/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/escape.h"
#include "base/shell.h"
#include "base/text.h"
#include "base/units.h"
#include "domain/messages/wording.h"
#include "report/overview.h"
#include "report/phrases.h"

namespace blobcheck::report {
namespace {

using FindingList = std::vector<const Finding*>;

constexpr std::size_t kMostOfOneKind = 10;
constexpr std::size_t kMostModelsInHeading = 6;
constexpr std::size_t kMostCommands = 50;

enum class Ink : std::uint8_t { bold = 1, faint = 2, red = 31, green = 32, yellow = 33, cyan = 36 };

std::string notice_summary(FindingKind kind, std::size_t count) {
  switch (kind) {
    case FindingKind::orphan:
      return counted(count, "intact blob") + " that no manifest names";
    case FindingKind::partial:
      return counted(count, "file") + " of unfinished downloads";
    case FindingKind::stray:
      return counted(count, "stray file");
    default:
      return counted(count, "more finding") + fmt::format(" of kind {}", name_of(kind));
  }
}

class TextWriter {
 public:
  TextWriter(const Report& report, bool with_colour, std::size_t width)
      : report_(report),
        overview_(report),
        with_colour_(with_colour),
        width_(std::min(width, kWidestProse)) {}

  std::string write() && {
    for (const std::string& error : sentences_of(report_.errors)) {
      line(paint(Ink::red, "ERROR") + ": " + printable(error));
    }
    std::vector<const StoreReport*> stores;
    for (const Verdict verdict : {Verdict::damaged, Verdict::incomplete, Verdict::clean}) {
      for (const StoreReport& store : report_.stores) {
        if (store.verdict() == verdict) {
          stores.push_back(&store);
        }
      }
    }
    for (const StoreReport* store : stores) {
      write_store(*store);
    }
    for (const StoreReport* store : stores) {
      write_advice(*store);
    }
    return std::move(out_);
  }

 private:
  [[nodiscard]] std::string paint(Ink ink, const std::string& text) const {
    return with_colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(ink), text) : text;
  }

  void line(const std::string& text) { out_.append(text).append("\n"); }

  void gap() {
    if (!out_.empty() && !out_.ends_with("\n\n")) {
      out_ += '\n';
    }
  }

  void prose(const std::string& text, const std::string& indent) {
    const std::string safe = printable(text);
    std::string current = indent;
    for (const std::string_view word : split(safe, ' ')) {
      if (current.size() > indent.size() && current.size() + word.size() >= width_) {
        line(current);
        current = indent;
      }
      current.append(current.size() > indent.size() ? " " : "").append(word);
    }
    line(current);
  }

  [[nodiscard]] std::string place_of(const StoreReport& store) const {
    return printable(overview_.place_of(store));
  }

  [[nodiscard]] std::string verdict_word(Verdict verdict) const {
    if (verdict == Verdict::clean) {
      return paint(Ink::green, "CLEAN");
    }
    return verdict == Verdict::damaged ? paint(Ink::red, "DAMAGED")
                                       : paint(Ink::yellow, "INCOMPLETE");
  }

  void write_store(const StoreReport& store) {
    gap();
    line(fmt::format("{} {}: {}", verdict_word(store.verdict()), place_of(store), headline(store)));
    write_damaged_models(store);
    write_findings(store, "", [](const Finding& f) { return f.is_open(Severity::damage); });
    write_findings(store, "Repaired:", [](const Finding& f) { return f.repaired; });
    write_findings(
        store, "Not checked:", [](const Finding& f) { return f.is_open(Severity::unverified); });
    write_findings(store, "Cannot load:", [](const Finding& f) {
      return f.kind == FindingKind::unloadable && f.severity() == Severity::notice;
    });
    write_notices(store);
    write_passed_over(store);
    write_totals(store);
    for (const std::string& note : sentences_of(store.notes)) {
      gap();
      prose(note, "");
    }
  }

  // The paragraphs below are cut short when there are many, and no damaged model may go unnamed.
  void write_damaged_models(const StoreReport& store) {
    std::vector<std::string> names;
    for (const ModelReport& model : store.models) {
      if (model.status == ModelStatus::damaged) {
        names.push_back(model.name);
      }
    }
    if (names.size() > kMostModelsInHeading || store.blobs.damaged > kMostOfOneKind) {
      prose(some_of(names, 100), "  ");
    }
  }

  template <typename Wanted>
  void write_findings(const StoreReport& store, const std::string& title, const Wanted& wanted) {
    std::map<std::vector<std::string>, FindingList> by_models;
    std::map<FindingKind, std::size_t> counts;
    for (const Finding& finding : store.findings) {
      if (wanted(finding) && ++counts[finding.kind] <= most_shown(finding.kind)) {
        by_models[finding.models].push_back(&finding);
      }
    }
    if (counts.empty()) {
      return;
    }
    gap();
    if (!title.empty()) {
      line(paint(Ink::bold, title));
    }
    for (const auto& [models, findings] : by_models) {
      if (!models.empty()) {
        const bool is_one_file = findings.size() == 1 && models == std::vector{findings[0]->path};
        write_group(is_one_file ? "" : printable(some_of(models, kMostModelsInHeading)), findings);
      }
    }
    if (const auto unused = by_models.find({}); unused != by_models.end()) {
      const bool has_no_role = std::ranges::any_of(unused->second, [](const Finding* finding) {
        return finding->role.empty() && finding->digest;
      });
      write_group(title.empty() && !store.models.empty() && has_no_role
                      ? "named by no readable manifest"
                      : "",
                  unused->second);
    }
    for (const auto& [kind, count] : counts) {
      if (count > most_shown(kind)) {
        line(fmt::format("  ... and {}; --format json lists them all",
                         notice_summary(kind, count - most_shown(kind))));
      }
    }
    gap();
  }

  static std::size_t most_shown(FindingKind kind) {
    return kind == FindingKind::not_reached ? 3 : kMostOfOneKind;
  }

  void write_group(const std::string& heading, const FindingList& findings) {
    if (!heading.empty()) {
      line("  " + paint(Ink::bold, heading));
    }
    const std::string indent = heading.empty() ? "  " : "    ";
    for (const Finding* finding : findings) {
      const std::string part = printable(part_name(*finding));
      const bool has_path = finding->path != ".";
      // Users know such a file by its name, and its path is all hashes.
      const bool leads_with_name = !finding->files.empty();
      if (has_path) {
        line(fmt::format("{}{}{}{}{}", indent, part, part.empty() || leads_with_name ? "" : ": ",
                         leads_with_name ? "" : printable(finding->path),
                         finding->size ? " (" + format_size(*finding->size) + ")" : ""));
      }
      const std::string inner = has_path ? indent + "  " : indent;
      line(fmt::format("{}{} {}", inner, printable(words_for(finding->message)),
                       paint(Ink::faint, fmt::format("[{}]", name_of(finding->kind)))));
      if (!finding->tensors.empty()) {
        prose(damaged_tensors(*finding), inner);
      }
      if (leads_with_name) {
        line(inner + paint(Ink::faint, "stored as " + printable(finding->path)));
      }
      if (!finding->actions.empty()) {
        line(inner + printable(words_for(finding->actions)));
      }
      if (finding->quarantined_to) {
        const char* const whole =
            finding->modified ? "your version is now " : "the damaged file is now ";
        line(inner + (was_patched(*finding) ? "the overwritten bytes are in " : whole) +
             printable(finding->quarantined_to->text()));
      }
    }
  }

  void write_passed_over(const StoreReport& store) {
    FindingList passed_over;
    for (const Finding& finding : store.findings) {
      if (finding.kind == FindingKind::not_checked) {
        passed_over.push_back(&finding);
      }
    }
    // No store goes unnamed, however many links and directories there are beside them.
    const auto others = std::stable_partition(
        passed_over.begin(), passed_over.end(),
        [](const Finding* finding) { return names_unchecked_store(*finding); });
    const std::size_t shown =
        std::min(passed_over.size(),
                 static_cast<std::size_t>(others - passed_over.begin()) + kMostOfOneKind);
    for (std::size_t i = 0; i < shown; ++i) {
      line("Notice: " + printable(words_for(passed_over[i]->message)));
    }
    if (shown < passed_over.size()) {
      line(fmt::format("Notice: and {} more; --format json lists them all",
                       passed_over.size() - shown));
    }
  }

  void write_notices(const StoreReport& store) {
    std::map<FindingKind, FindingList> routine;
    std::size_t told = 0;
    for (const Finding& finding : store.findings) {
      if (finding.severity() != Severity::notice || finding.kind == FindingKind::not_checked ||
          finding.kind == FindingKind::unloadable) {
        continue;
      }
      const bool needs_doing =
          finding.kind == FindingKind::manifest_quirk || !finding.actions.empty();
      if (needs_doing && ++told <= kMostOfOneKind) {
        line(fmt::format("Notice: {}: {}", printable(finding.path),
                         printable(words_for(finding.message))));
      } else {
        routine[finding.kind].push_back(&finding);
      }
    }
    for (const auto& [kind, findings] : routine) {
      std::uint64_t bytes = 0;
      for (const Finding* finding : findings) {
        bytes += finding->size.value_or(0);
      }
      line(fmt::format("Notice: {}{}{} {}", notice_summary(kind, findings.size()),
                       bytes > 0 ? " (" + format_size(bytes) + ")" : "",
                       findings.size() > 1 ? ", such as" : ":", printable(findings.front()->path)));
    }
  }

  void write_totals(const StoreReport& store) {
    if (store.kind.empty()) {
      return;
    }
    const std::string scope = scope_of(store, report_);
    line(printable(
        fmt::format("Blobs{}: {}. Read {}{}{}.", scope.empty() ? "" : " (" + scope + ")",
                    blob_summary(store), format_size(store.bytes_read),
                    store.bytes_fetched ? " and fetched " + format_size(*store.bytes_fetched) : "",
                    report_.stores.size() == 1 ? " in " + format_seconds(report_.seconds) : "")));
  }

  void write_advice(const StoreReport& store) {
    if (store.advice.empty()) {
      return;
    }
    gap();
    line(paint(Ink::bold, report_.stores.size() > 1 ? "What to do for " + place_of(store) + ":"
                                                    : "What to do:"));
    const std::size_t shown = std::min(store.advice.size(), kMostCommands);
    if (shown < store.advice.size()) {
      line(fmt::format("  These are the first {} of {} steps; --format json lists them all.", shown,
                       store.advice.size()));
    }
    for (std::size_t i = 0; i < shown; ++i) {
      const Step& step = store.advice[i];
      if (!step.note.empty() && (i == 0 || step.note != store.advice[i - 1].note)) {
        prose(words_for(step.note), "  ");
      }
      line("    " + paint(Ink::cyan, shell_line(step.command)));
    }
  }

  const Report& report_;
  const Overview overview_;
  bool with_colour_;
  std::size_t width_;
  std::string out_;
};

}  // namespace

std::string to_text(const Report& report, bool with_colour, std::size_t width) {
  return TextWriter(report, with_colour, width).write();
}

}  // namespace blobcheck::report
