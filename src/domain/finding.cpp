#include "domain/finding.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/apply_permutation.hpp>
#include <numeric>
#include <tuple>

namespace blobcheck {
namespace {

struct KindFacts {
  std::string_view name;
  Severity severity;
};

constexpr std::array<KindFacts, 25> kFindingKinds{{
    {"missing", Severity::damage},          {"not-a-file", Severity::damage},
    {"zero-filled", Severity::damage},      {"truncated", Severity::damage},
    {"oversized", Severity::damage},        {"zero-ranges", Severity::damage},
    {"digest-mismatch", Severity::damage},  {"malformed", Severity::damage},
    {"manifest-invalid", Severity::damage}, {"manifest-size", Severity::damage},
    {"suspect", Severity::unverified},      {"unreadable", Severity::unverified},
    {"no-store", Severity::unverified},     {"no-digest", Severity::unverified},
    {"differs", Severity::unverified},      {"unstable", Severity::unverified},
    {"not-reached", Severity::unverified},  {"unloadable", Severity::notice},
    {"outdated", Severity::notice},         {"edited", Severity::notice},
    {"not-checked", Severity::notice},      {"orphan", Severity::notice},
    {"partial", Severity::notice},          {"stray", Severity::notice},
    {"manifest-quirk", Severity::notice},
}};
static_assert(kFindingKinds.size() == static_cast<std::size_t>(FindingKind::manifest_quirk) + 1);

}  // namespace

bool Finding::has_action(Action::Kind wanted) const {
  return std::any_of(actions.begin(), actions.end(),
                     [&](const Action& action) { return action.kind == wanted; });
}

Severity Finding::severity() const {
  return counts_as_damage ? Severity::damage
                          : kFindingKinds.at(static_cast<std::size_t>(kind)).severity;
}

std::string_view name_of(FindingKind kind) {
  return kFindingKinds.at(static_cast<std::size_t>(kind)).name;
}

std::string_view name_of(Severity severity) {
  constexpr std::array<std::string_view, 3> kNames{"damage", "unverified", "notice"};
  return kNames.at(static_cast<std::size_t>(severity));
}

std::optional<FindingKind> finding_kind_named(std::string_view name) {
  for (std::size_t i = 0; i < kFindingKinds.size(); ++i) {
    if (kFindingKinds[i].name == name) {
      return static_cast<FindingKind>(i);
    }
  }
  return std::nullopt;
}

void sort_findings(std::vector<Finding>& findings) {
  // Findings are large, so sort their indexes, and make no second list of them.
  std::vector<std::size_t> indexes(findings.size());
  std::iota(indexes.begin(), indexes.end(), 0);
  std::sort(indexes.begin(), indexes.end(), [&](std::size_t a, std::size_t b) {
    return std::tie(findings[a].kind, findings[a].path, a) <
           std::tie(findings[b].kind, findings[b].path, b);
  });
  boost::algorithm::apply_permutation(findings, indexes);
}

}  // namespace blobcheck
