#include "report/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/escape.h"
#include "base/shell.h"
#include "base/text.h"
#include "base/units.h"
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
      return counted(count, "intact blob") + " that no model uses";
    case FindingKind::partial:
      return counted(count, "file") + " from unfinished downloads";
    case FindingKind::stray:
      return counted(count, "stray file");
    default:
      return counted(count, "more finding") + fmt::format(" of kind {}", name_of(kind));
  }
}

class TextWriter {
 public:
  TextWriter(const Report& report, bool with_colour, std::optional<std::size_t> terminal_width)
      : report_(report),
        overview_(report),
        with_colour_(with_colour),
        prose_width_(std::min(terminal_width.value_or(kWidestProse), kWidestProse)),
        message_width_(terminal_width ? prose_width_ : std::string::npos) {}

  std::string write() && {
    for (const std::string& error : report_.errors) {
      out_ +=
          paint(Ink::red, "ERROR") + ": " + wrapped(printable(error), 7, message_width_).substr(7);
    }
    std::vector<const StoreReport*> stores;
    std::multimap<int, const StoreReport*> by_urgency;
    for (const StoreReport& store : report_.stores) {
      by_urgency.emplace(urgency_of(store), &store);
    }
    for (const auto& [urgency, store] : by_urgency) {
      stores.push_back(store);
    }
    for (const StoreReport* store : stores) {
      write_store(*store);
    }
    for (const StoreReport* store : stores) {
      write_advice(*store);
    }
    if (out_.ends_with("\n\n")) {
      out_.pop_back();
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

  void prose(const std::string& text, std::size_t indent) {
    out_ += wrapped(printable(text), indent, prose_width_);
  }

  void message(const std::string& text, std::size_t indent) {
    out_ += wrapped(printable(text), indent, message_width_);
  }

  // Further lines are indented to the end of the label.
  void labelled(const std::string& label, const std::string& text, std::size_t width) {
    out_ += wrapped(printable(text), label.size(), width).replace(0, label.size(), label);
  }

  [[nodiscard]] std::string location_of(const StoreReport& store) const {
    return printable(overview_.location_of(store));
  }

  [[nodiscard]] std::string verdict_word(Verdict verdict) const {
    return paint(by_verdict(verdict, Ink::red, Ink::yellow, Ink::green),
                 by_verdict(verdict, "DAMAGED", "INCOMPLETE", "CLEAN"));
  }

  void write_store(const StoreReport& store) {
    gap();
    line(fmt::format("{} {}: {}", verdict_word(store.verdict()), location_of(store),
                     headline(store)));
    write_damaged_models(store);
    write_findings(store, "", [](const Finding& f) { return f.is_open(Severity::damage); });
    write_findings(
        store, "Looks corrupt:", [](const Finding& f) { return f.kind == FindingKind::suspect; });
    write_findings(store, "Repaired:", [](const Finding& f) { return f.repaired; });
    write_findings(store, "Not checked:", [](const Finding& f) {
      return f.is_open(Severity::unverified) && f.kind != FindingKind::suspect &&
             !only_lacks_digest(f);
    });
    write_files_without_digest(store);
    write_findings(store, "Cannot load:", [](const Finding& f) {
      return f.kind == FindingKind::unloadable && f.severity() == Severity::notice;
    });
    write_notices(store);
    write_skipped(store);
    write_totals(store);
    const std::vector<std::string> notes = notes_of(store, report_);
    for (std::size_t i = first_note_is_the_advice(store) ? 1 : 0; i < notes.size(); ++i) {
      labelled("Note: ", notes[i], prose_width_);
    }
  }

  // When no command would repair the damage, the first note says what the user can do.
  [[nodiscard]] static bool first_note_is_the_advice(const StoreReport& store) {
    return store.advice.empty() && !store.notes.empty() &&
           (store.verdict() == Verdict::damaged || count_suspects(store) > 0);
  }

  void write_files_without_digest(const StoreReport& store) {
    const auto first = std::ranges::find_if(store.findings, only_lacks_digest);
    if (first == store.findings.end()) {
      return;
    }
    const auto count =
        static_cast<std::uint64_t>(std::ranges::count_if(store.findings, only_lacks_digest));
    line(fmt::format("Not verified: {} with no digest{} {} {}", counted(count, "file"),
                     count > 1 ? ", such as" : ":",
                     printable(first->files.empty() ? first->path : part_name(*first)),
                     paint(Ink::faint, "[no-digest]")));
  }

  // The paragraphs below are cut short when there are many, and every damaged model must be listed.
  void write_damaged_models(const StoreReport& store) {
    std::vector<std::string> names;
    for (const ModelReport& model : store.models) {
      if (model.status == ModelStatus::damaged) {
        names.push_back(model.name);
      }
    }
    if (names.size() > kMostModelsInHeading || store.blobs.damaged > kMostOfOneKind) {
      prose(some_of(names, 100), 2);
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
                      ? "not used by any readable manifest"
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
    for (const Finding* finding : findings) {
      write_finding(*finding, heading.empty() ? 2 : 4);
    }
  }

  void write_finding(const Finding& finding, std::size_t indent) {
    // Users know such a file by its name, and its path is all hashes.
    const bool leads_with_name = !finding.files.empty();
    if (finding.path != ".") {
      std::string title = part_name(finding);
      if (!leads_with_name) {
        title += (title.empty() ? "" : ": ") + finding.path;
      }
      if (finding.size) {
        title += " (" + format_size(*finding.size) + ")";
      }
      line(std::string(indent, ' ') + printable(title));
      indent += 2;
    }
    const std::string kind = fmt::format("[{}]", name_of(finding.kind));
    // A cure may be a command, which must stay on one line to be pasted.
    out_ += wrapped(printable(finding.message + ' ' + kind), indent,
                    finding.has_own_cure ? std::string::npos : message_width_);
    out_.replace(out_.size() - 1 - kind.size(), kind.size(), paint(Ink::faint, kind));
    if (!finding.tensors.empty()) {
      prose(damaged_tensors(finding), indent);
    }
    if (leads_with_name) {
      line(std::string(indent, ' ') + paint(Ink::faint, "stored as " + printable(finding.path)));
    }
    if (!finding.actions.empty()) {
      message(actions_text(finding), indent);
    }
    if (finding.quarantined_to) {
      line(std::string(indent, ' ') + quarantine_lead(finding) + ' ' +
           printable(finding.quarantined_to->text()));
    }
  }

  // These are not wrapped, since each ends in a command.
  void write_skipped(const StoreReport& store) {
    FindingList skipped;
    for (const Finding& finding : store.findings) {
      if (finding.kind == FindingKind::not_checked) {
        skipped.push_back(&finding);
      }
    }
    // Every skipped store is listed, however many symlinks and directories were skipped too.
    const auto others =
        std::stable_partition(skipped.begin(), skipped.end(),
                              [](const Finding* finding) { return is_skipped_store(*finding); });
    const std::size_t shown = std::min(
        skipped.size(), static_cast<std::size_t>(others - skipped.begin()) + kMostOfOneKind);
    for (std::size_t i = 0; i < shown; ++i) {
      line("Notice: " + printable(skipped[i]->message));
    }
    if (shown < skipped.size()) {
      line(
          fmt::format("Notice: and {} more; --format json lists them all", skipped.size() - shown));
    }
  }

  void write_notices(const StoreReport& store) {
    std::map<FindingKind, FindingList> routine;
    std::size_t shown = 0;
    for (const Finding& finding : store.findings) {
      if (finding.severity() != Severity::notice || finding.kind == FindingKind::not_checked ||
          finding.kind == FindingKind::unloadable) {
        continue;
      }
      const bool needs_doing = finding.kind == FindingKind::manifest_quirk ||
                               finding.kind == FindingKind::outdated ||
                               finding.kind == FindingKind::edited || !finding.actions.empty();
      if (needs_doing && ++shown <= kMostOfOneKind) {
        labelled("Notice: ", finding.path + ": " + finding.message, message_width_);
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
    std::string text = "Blobs";
    if (const std::string scope = scope_of(store, report_); !scope.empty()) {
      text += " (" + scope + ")";
    }
    text += ": " + blob_summary(store) + '.';
    std::string work = "Read " + format_size(store.bytes_read);
    if (store.bytes_fetched.value_or(0) > 0) {
      work += " and downloaded " + format_size(*store.bytes_fetched);
    }
    if (report_.stores.size() == 1) {
      work += " in " + format_seconds(report_.seconds);
    }
    work += '.';
    if (text.size() + work.size() < message_width_) {
      line(printable(text + ' ' + work));
    } else {
      message(text, 0);
      message(work, 0);
    }
  }

  void write_advice(const StoreReport& store) {
    if (store.advice.empty() && !first_note_is_the_advice(store)) {
      return;
    }
    gap();
    line(paint(Ink::bold, report_.stores.size() > 1 ? "What to do for " + location_of(store) + ":"
                                                    : "What to do:"));
    if (first_note_is_the_advice(store)) {
      prose(store.notes.front(), 2);
    }
    const std::size_t shown = std::min(store.advice.size(), kMostCommands);
    if (shown < store.advice.size()) {
      line(fmt::format("  These are the first {} of {} steps; --format json lists them all.", shown,
                       store.advice.size()));
    }
    for (std::size_t i = 0; i < shown; ++i) {
      const Step& step = store.advice[i];
      if (!step.note.empty() && (i == 0 || step.note != store.advice[i - 1].note)) {
        prose(step.note, 2);
      }
      line("    " + paint(Ink::cyan, shell_line(step.command)));
    }
  }

  const Report& report_;
  const Overview overview_;
  bool with_colour_;
  std::size_t prose_width_;
  std::size_t message_width_;
  std::string out_;
};

}  // namespace

std::string wrapped(std::string_view text, std::size_t indent, std::size_t width) {
  std::string out(indent, ' ');
  std::size_t column = indent;
  for (const std::string_view word : split(text, ' ')) {
    if (column > indent && column + word.size() >= width) {
      out.append("\n").append(indent, ' ');
      column = indent;
    } else if (column > indent) {
      out += ' ';
      ++column;
    }
    out += word;
    column += word.size();
  }
  return out + '\n';
}

std::string to_text(const Report& report, bool with_colour,
                    std::optional<std::size_t> terminal_width) {
  return TextWriter(report, with_colour, terminal_width).write();
}

}  // namespace blobcheck::report
