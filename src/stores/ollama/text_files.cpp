#include "stores/ollama/text_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "stores/plain_text.h"

namespace blobcheck::stores::ollama {
namespace {

constexpr std::array<std::string_view, 6> kTracesOfManifests{
    "schemaversion", "mediatype", "application/vnd.", "\"digest\"", "\"layers\"", "\"size\""};

constexpr std::array<std::string_view, 6> kNamesOfText{"modelfile", "readme",  "note",
                                                       "todo",      "license", "changelog"};

constexpr std::array<std::string_view, 10> kEndingsOfText{".txt", ".md",  ".sh",  ".py",   ".ps1",
                                                          ".bat", ".log", ".yml", ".yaml", ".toml"};

bool has_line_that_starts(std::string_view text, std::string_view start) {
  return text.starts_with(start) || text.find(fmt::format("\n{}", start)) != std::string_view::npos;
}

bool has_unknown_uses(const Inventory& inventory) {
  return std::any_of(
             inventory.findings.begin(), inventory.findings.end(),
             [](const Finding& finding) { return finding.severity() != Severity::notice; }) ||
         std::any_of(inventory.blobs.begin(), inventory.blobs.end(),
                     [](const Blob& blob) { return blob.is_unread_manifest; });
}

// Empty if the text files may be moved.
std::string reason_to_stay(const Inventory& inventory) {
  constexpr std::size_t kMostNamed = 3;
  if (has_unknown_uses(inventory)) {
    return "Leave it until every manifest can be read: only then is it known which blobs Ollama "
           "would delete without it";
  }
  std::vector<std::string> swept = files_to_be_swept(inventory);
  if (swept.empty()) {
    return {};
  }
  if (const std::size_t count = swept.size(); count > kMostNamed) {
    swept.resize(kMostNamed);
    swept.push_back(fmt::format("and {} more", count - kMostNamed));
  }
  return "Once it is moved out, Ollama will at its next start delete what no manifest keeps, so "
         "first save what you need of: " +
         join(swept, ", ");
}

// At the top of the store, where Ollama looks at nothing.
std::string free_place_for(const Tag& tag, const Inventory& inventory,
                           std::set<std::string>& taken) {
  const std::string first =
      inventory.path_to(fmt::format("saved-{}-{}", tag.name.model, base_name(tag.path)));
  std::string place = first;
  for (int n = 2; platform::info_if_known(place) || platform::link_target(place) || !taken.insert(place).second;
       ++n) {
    place = fmt::format("{}.{}", first, n);
  }
  return place;
}

}  // namespace

bool may_be_a_text_file(const Tag& tag, std::string_view bytes) {
  if (lower_case(base_name(tag.path)) == "latest" || trimmed(bytes).starts_with('{')) {
    return false;
  }
  const std::string text = lower_case(trimmed(without_byte_order_mark(bytes)));
  return is_plain_text(text) && !text.starts_with('{') &&
         std::none_of(
             kTracesOfManifests.begin(), kTracesOfManifests.end(),
             [&](std::string_view trace) { return text.find(trace) != std::string::npos; });
}

bool is_known_kind_of_text(const Tag& tag, std::string_view bytes) {
  const std::string name = lower_case(base_name(tag.path));
  const std::string text = without_byte_order_mark(bytes);
  return text.starts_with("#!") || has_line_that_starts(text, "FROM ") ||
         std::any_of(kNamesOfText.begin(), kNamesOfText.end(),
                     [&](std::string_view word) { return name.find(word) != std::string::npos; }) ||
         std::any_of(kEndingsOfText.begin(), kEndingsOfText.end(),
                     [&](std::string_view ending) { return name.ends_with(ending); });
}

std::vector<std::string> files_to_be_swept(const Inventory& inventory) {
  std::vector<std::string> swept;
  for (const Blob& blob : inventory.blobs) {
    if (std::none_of(blob.uses.begin(), blob.uses.end(),
                     [](const Use& use) { return use.keeps_blob; })) {
      swept.push_back(blob.path);
    }
  }
  swept.insert(swept.end(), inventory.loose_files.begin(), inventory.loose_files.end());
  return swept;
}

void note_text_files(Builder& builder, const std::vector<const Tag*>& files) {
  if (files.empty()) {
    return;
  }
  Inventory& inventory = builder.inventory();
  const std::string reason = reason_to_stay(inventory);
  std::set<std::string> places;
  for (const Tag* tag : files) {
    builder.note_invalid(
        tag->path,
        "it is a text file and no model, but Ollama takes it for an unreadable manifest, and stops "
        "clearing away unused blobs. " +
            (reason.empty() ? "Every blob has another user, so it can be moved out" : reason),
        {});
    std::erase_if(inventory.models, [&](const Model& model) { return model.name == tag->model; });
    std::optional<Step>& move = inventory.misplaced_files[tag->path];
    if (reason.empty()) {
      move = Step{
          {"mv", "-n", "--", inventory.path_to(tag->path), free_place_for(*tag, inventory, places)},
          "Move the text file out from among the tags:"};
    }
  }
}

}  // namespace blobcheck::stores::ollama
