#include "stores/ollama/text_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/shell.h"
#include "base/text.h"
#include "stores/metadata.h"

namespace blobcheck::stores::ollama {
namespace {

constexpr std::array<std::string_view, 6> kTracesOfManifests{
    "schemaversion", "mediatype", "application/vnd.", "\"digest\"", "\"layers\"", "\"size\""};

// As Ollama writes it, and a person would not.
constexpr std::string_view kSureTraceOfManifests = R"("mediatype":"application/vnd.)";

// No text has as many zeros in a row, not even in UTF-16.
constexpr std::string_view kLostBytes("\0\0\0", 3);

constexpr std::array<std::string_view, 6> kNamesOfText{"modelfile", "readme",  "note",
                                                       "todo",      "license", "changelog"};

constexpr std::array<std::string_view, 10> kEndingsOfText{".txt", ".md",  ".sh",  ".py",   ".ps1",
                                                          ".bat", ".log", ".yml", ".yaml", ".toml"};

bool has_line_that_starts(std::string_view text, std::string_view start) {
  return text.starts_with(start) || text.find(fmt::format("\n{}", start)) != std::string_view::npos;
}

bool has_ending_of_text(const std::string& name) {
  return std::ranges::any_of(kEndingsOfText,
                             [&](std::string_view ending) { return name.ends_with(ending); });
}

// "keynote" has one of the words in it, and may well be a tag.
bool is_no_name_for_a_tag(const std::string& name) {
  return has_ending_of_text(name) || name.find("modelfile") != std::string::npos ||
         name.starts_with("readme") || name == "notes" ||
         std::ranges::find(kNamesOfText, name) != kNamesOfText.end();
}

bool starts_as_known_text(const std::string& text) {
  return text.starts_with("#!") || has_line_that_starts(text, "FROM ") ||
         lower_case(text.substr(0, 5)) == "from ";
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
    return "Leave it there until every manifest can be read. Only then is it known which blobs "
           "Ollama would delete without it";
  }
  std::vector<std::string> pruned;
  std::ranges::transform(files_to_be_pruned(inventory), std::back_inserter(pruned),
                         &StorePath::text);
  if (pruned.empty()) {
    return {};
  }
  if (const std::size_t count = pruned.size(); count > kMostNamed) {
    pruned.resize(kMostNamed);
    pruned.push_back(fmt::format("and {} more", count - kMostNamed));
  }
  return "Once it is moved out, Ollama's next start will delete every unreferenced file in blobs/, "
         "so first save what you need of: " +
         join(pruned, ", ");
}

// At the top of the store, where Ollama looks at nothing.
Path free_path_for(const Tag& tag, const Inventory& inventory, std::set<Path>& taken) {
  const std::string name = fmt::format("saved-{}-{}", tag.name.model, tag.name.tag);
  Path path = inventory.root / name;
  for (int n = 2;
       platform::info_if_known(path) || platform::link_target(path) || !taken.insert(path).second;
       ++n) {
    path = inventory.root / fmt::format("{}.{}", name, n);
  }
  return path;
}

}  // namespace

bool may_be_a_text_file(const Tag& tag, std::string_view bytes) {
  const std::string name = lower_case(tag.name.tag);
  if (name == "latest" || trimmed(bytes).starts_with('{')) {
    return false;
  }
  const std::string text = ascii_part(bytes);
  const std::string lower = lower_case(trimmed(text));
  const auto has = [&](std::string_view part) { return lower.find(part) != std::string::npos; };
  if (lower.starts_with('{') || bytes.find(kLostBytes) != std::string_view::npos) {
    return false;
  }
  if (starts_as_known_text(text) || (is_no_name_for_a_tag(name) && !has(kSureTraceOfManifests))) {
    return true;
  }
  return is_plain_text(bytes) && std::ranges::none_of(kTracesOfManifests, has);
}

bool is_known_kind_of_text(const Tag& tag, std::string_view bytes) {
  const std::string name = lower_case(tag.name.tag);
  return starts_as_known_text(ascii_part(bytes)) || has_ending_of_text(name) ||
         std::ranges::any_of(kNamesOfText, [&](std::string_view word) {
           return name.find(word) != std::string::npos;
         });
}

std::vector<StorePath> files_to_be_pruned(const Inventory& inventory) {
  std::vector<StorePath> pruned;
  for (const Blob& blob : inventory.blobs) {
    if (std::none_of(blob.uses.begin(), blob.uses.end(),
                     [](const Use& use) { return use.keeps_blob; })) {
      pruned.push_back(blob.path);
    }
  }
  pruned.insert(pruned.end(), inventory.loose_files.begin(), inventory.loose_files.end());
  return pruned;
}

void note_text_files(Builder& builder, const std::vector<const Tag*>& files) {
  if (files.empty()) {
    return;
  }
  Inventory& inventory = builder.inventory();
  const std::string reason = reason_to_stay(inventory);
  std::set<Path> taken;
  for (const Tag* tag : files) {
    builder.note_invalid(
        tag->path,
        "it is a text file, not a model. Ollama takes it for an unreadable manifest, and stops "
        "pruning unused blobs. " +
            (reason.empty()
                 ? "Every blob is referenced by another manifest, so this file can be moved out"
                 : reason),
        {});
    std::erase_if(inventory.models, [&](const Model& model) { return model.name == tag->model; });
    std::optional<Step>& move = inventory.misplaced_files[tag->path];
    if (reason.empty()) {
      move = Step{Step::Purpose::tidy,
                  command_to_move(inventory.path_to(tag->path).string(),
                                  free_path_for(*tag, inventory, taken).string()),
                  "Move the text file out of the manifests directory:"};
    }
  }
}

}  // namespace blobcheck::stores::ollama
