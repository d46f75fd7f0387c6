#include "report/event_text.h"

#include <array>

#include "base/escape.h"
#include "domain/messages/wording.h"
#include "report/phrases.h"

namespace blobcheck::report {
namespace {

constexpr std::size_t kMostModelsInLine = 6;

std::string subject_of(const Event& event) {
  const bool is_of_store = event.path.empty() || event.path == ".";
  std::string text = (is_of_store ? event.store : event.store / event.path).string();
  if (event.finding && !event.finding->models.empty()) {
    const std::string part = part_name(*event.finding);
    text += fmt::format(" ({}{}{})", part, part.empty() ? "" : " of ",
                        some_of(event.finding->models, kMostModelsInLine));
  }
  if (event.pid) {
    text += fmt::format(", opened by process {}", *event.pid);
  }
  return text;
}

std::string detail_of(const Event& event) {
  if (!event.finding) {
    return words_for(event.message);
  }
  const Finding& finding = *event.finding;
  if (event.kind == Event::Kind::repaired) {
    return words_for(finding.actions);
  }
  if (event.kind == Event::Kind::quarantined && finding.quarantined_to) {
    return "it is now " + finding.quarantined_to->text();
  }
  return fmt::format("{} [{}]", words_for(finding.message), name_of(finding.kind));
}

}  // namespace

std::string_view name_of(Event::Kind kind) {
  constexpr std::array<std::string_view, 10> kNames{
      "ready",       "verified",  "damaged", "unverified", "repaired",
      "quarantined", "protected", "refused", "notice",     "warning"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string to_text(const Event& event) {
  std::string line(name_of(event.kind));
  if (const std::string subject = subject_of(event); !subject.empty()) {
    line += ' ' + subject;
  }
  if (const std::string detail = detail_of(event); !detail.empty()) {
    line += ": " + detail;
  }
  return printable(line) + '\n';
}

}  // namespace blobcheck::report
