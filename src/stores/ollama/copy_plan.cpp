#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "platform/file.h"
#include "platform/file_info.h"
#include "stores/copying.h"
#include "stores/ollama/names.h"

namespace blobcheck::stores::ollama {
namespace {

using Other = FileToCopy::Other;

std::multimap<std::string, StorePath> tags_by_key(const Inventory& store) {
  std::multimap<std::string, StorePath> tags;
  for (const Referrer& referrer : store.referrers) {
    tags.emplace(ModelName::parse(referrer.model).key(), referrer.path);
  }
  return tags;
}

// The server would give a blob with the old spelling this name when it starts.
StorePath usual_path_of(const StorePath& blob) {
  return StorePath(boost::algorithm::replace_first_copy(blob.text(), "sha256:", "sha256-"));
}

class TagCopyPlanner {
 public:
  explicit TagCopyPlanner(const CopyEnds& ends) : ends_(ends) {
    for (const Blob& blob : ends.wanted.blobs) {
      for (const std::string& model : ends.wanted.models_of(blob)) {
        blobs_of_[model].push_back(&blob);
      }
    }
    for (const Referrer& referrer : ends.wanted.referrers) {
      tags_of_[referrer.model].insert(referrer.path);
    }
  }

  CopyPlan plan() && {
    for (const Model& model : ends_.wanted.models) {
      ModelToCopy& copy = plan_.models.emplace_back(
          ModelToCopy{.name = model.name, .faults = faults_of_model(ends_.wanted, model.name)});
      std::set<StorePath> blobs;
      for (const Blob* const blob : blobs_of_[model.name]) {
        if (StorePath to = usual_path_of(blob->path); blobs.insert(to).second) {
          copy.files.push_back({.from = blob->path,
                                .to = std::move(to),
                                .other = Other::is_damage,
                                .recorded = FileToCopy::Recorded::in_name,
                                .blob = blob});
        }
      }
      for (const StorePath& tag : tags_of_[model.name]) {
        copy.files.push_back(plan_tag(model, tag, blobs));
      }
      find_rivals(model, copy);
    }
    note_loose_models(ends_, plan_);
    return std::move(plan_);
  }

 private:
  // Ollama matches names in any letter case.
  [[nodiscard]] StorePath place_of(const Model& model, const StorePath& tag) const {
    std::string text = tag.text();
    if (text.starts_with("manifests/") && ends_.has_colons) {
      boost::algorithm::replace_all(text, kEscapedColon, ":");
    } else if (!ends_.has_colons) {
      boost::algorithm::replace_all(text, ":", kEscapedColon);
    }
    for (auto [theirs, end] = their_tags_.equal_range(model.key); theirs != end; ++theirs) {
      if (lower_case(theirs->second.text()) == lower_case(text)) {
        return theirs->second;
      }
    }
    return StorePath(text);
  }

  FileToCopy plan_tag(const Model& model, const StorePath& tag, const std::set<StorePath>& blobs) {
    FileToCopy file{.from = tag, .to = place_of(model, tag), .metadata = find_in(metadata_, tag)};
    if (hides_from_ollama(file.to)) {
      plan_.notes.push_back(note_on_hidden_model(model.name));
    }
    if (is_corrupt_without_loss(file.to, blobs)) {
      file.other = Other::is_damage;
    }
    const auto target = platform::link_target(ends_.source.path_to(tag));
    const auto name = target ? StorePath::parse("blobs/" + target->filename().string())
                             : std::optional<StorePath>();
    if (name && ends_.has_symlinks && blobs.contains(usual_path_of(*name))) {
      file.symlink_target = usual_path_of(*name);
    }
    return file;
  }

  // Once a corrupt manifest is replaced, Ollama deletes the blobs that only it referenced.
  [[nodiscard]] bool is_corrupt_without_loss(const StorePath& tag,
                                             const std::set<StorePath>& blobs) const {
    return is_invalid_metadata(ends_.destination, tag) &&
           std::ranges::all_of(ends_.destination.blobs, [&](const Blob& blob) {
             return !blob.uses.empty() || blobs.contains(usual_path_of(blob.path));
           });
  }

  // The name may stand in the other tree too.
  void find_rivals(const Model& model, ModelToCopy& copy) const {
    const auto read = [](const Inventory& store, const StorePath& tag) {
      return platform::read_if_possible(store.path_to(tag), kMaxManifestBytes);
    };
    for (auto [theirs, end] = their_tags_.equal_range(model.key); theirs != end; ++theirs) {
      const StorePath& path = theirs->second;
      const auto is_the_same = [&](const StorePath& tag) {
        return read(ends_.source, tag) == read(ends_.destination, path);
      };
      if (std::ranges::count(copy.files, path, &FileToCopy::to) == 0 &&
          std::ranges::none_of(tags_of_.at(model.name), is_the_same)) {
        copy.rivals.push_back(path);
      }
    }
  }

  const CopyEnds& ends_;
  const std::map<StorePath, const MetadataFile*> metadata_ = by_path(ends_.source.metadata);
  const std::multimap<std::string, StorePath> their_tags_ = tags_by_key(ends_.destination);
  std::map<std::string, std::vector<const Blob*>> blobs_of_;
  std::map<std::string, std::set<StorePath>> tags_of_;
  CopyPlan plan_;
};

}  // namespace

CopyPlan plan_copy(const CopyEnds& ends) {
  return TagCopyPlanner(ends).plan();
}

}  // namespace blobcheck::stores::ollama
