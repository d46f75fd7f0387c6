#include "verify/split_parts.h"

#include <map>
#include <set>

#include "base/text.h"

namespace blobcheck::verify {
namespace {

struct SplitModel {
  std::set<std::uint64_t> numbers;
  std::optional<Blob> renamed;  // A part whose name does not call for the others.
  std::uint64_t renamed_number = 0;
};

std::string split_ending(std::uint64_t count) {
  return fmt::format("-of-{:05}.gguf", count);
}

}  // namespace

std::vector<Finding> absent_split_parts(const Inventory& inventory,
                                        const Examinations& examinations) {
  constexpr std::size_t kMostReported = 1000;
  std::map<std::pair<StorePath, std::uint64_t>, SplitModel> models;  // By directory and count.
  const auto add = [&](const StorePath& path, const std::vector<Use>& uses) {
    const auto seen = examinations.find(path);
    // Parts that were joined with cat are all there.
    if (seen == examinations.end() || seen->second.structure.split_count <= 1 ||
        !seen->second.structure.fault.empty()) {
      return;
    }
    const formats::Structure& header = seen->second.structure;
    SplitModel& model = models[{path.parent(), header.split_count}];
    model.numbers.insert(header.split_number);
    if (!model.renamed && !lower_case(path.name()).ends_with(split_ending(header.split_count))) {
      model.renamed = Blob{.path = path, .uses = uses};
      model.renamed_number = header.split_number;
    }
  };
  for (const UndigestedFile& file : inventory.undigested) {
    if (!file.is_recorded && file.kind == FindingKind::no_digest) {
      add(file.path, file.uses);
    }
  }
  for (const Blob& blob : inventory.blobs) {
    if (blob.is_listed) {
      add(blob.path, blob.uses);
    }
  }

  std::vector<Finding> findings;
  for (const auto& [key, model] : models) {
    const auto& [directory, count] = key;
    for (std::uint64_t number = 0;
         model.renamed && number < count && findings.size() < kMostReported; ++number) {
      if (model.numbers.contains(number)) {
        continue;
      }
      const std::string name = model.renamed->path.name();
      const auto part = [&, ending = split_ending(count)](std::uint64_t index) {
        return fmt::format("{}-{:05}{}", name.substr(0, name.rfind('.')), index + 1, ending);
      };
      findings.push_back({.kind = FindingKind::missing,
                          .path = (directory / part(number)).text(),
                          .message = fmt::format(
                              "{} is only part {} of {} of a split model. Rename it to {}, and "
                              "download the other parts: llama.cpp finds them by such names",
                              name, model.renamed_number + 1, count, part(model.renamed_number)),
                          .models = inventory.models_of(*model.renamed),
                          .role = "model",
                          .has_own_cure = true});
    }
  }
  return findings;
}

}  // namespace blobcheck::verify
