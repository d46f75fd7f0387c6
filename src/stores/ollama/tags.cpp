#include "stores/ollama/tags.h"

#include <algorithm>
#include <map>

#include "base/escape.h"
#include "base/text.h"

namespace blobcheck::stores::ollama {
namespace {

class TagFinder {
 public:
  explicit TagFinder(Builder& builder) : builder_(builder) {}

  void walk_tree(const StorePath& top, bool is_v2) {
    is_v2_ = is_v2;
    walk(top, {});
  }

  std::vector<Tag> finish() && {
    // A name may stand in both trees, so a model that was found may also lie behind a closed
    // directory.
    for (const auto& [fault, prefix] : closed_directories_) {
      for (const Tag& tag : tags_) {
        if (tag.name.key().starts_with(prefix)) {
          builder_.finding(fault).models.push_back(tag.model);
        }
      }
      sort_unique(builder_.finding(fault).models);
    }
    return std::move(tags_);
  }

 private:
  std::vector<platform::Entry> list(const StorePath& directory,
                                    const std::vector<std::string>& parts) {
    Builder::Listing listing = builder_.listing_of(directory);
    if (listing.fault) {
      closed_directories_.emplace(*listing.fault,
                                  parts.empty() ? "" : lower_case(join(parts, "/")) + '/');
    }
    return std::move(listing.entries);
  }

  [[nodiscard]] std::string name_part(NamePart part, const std::string& file_name) const {
    if (part != NamePart::host || !is_v2_) {
      return file_name;
    }
    return lower_case(file_name) == kNewDefaultHost ? std::string(kDefaultHost)
                                                    : percent_decoded(file_name);
  }

  void walk(const StorePath& directory, std::vector<std::string> parts) {
    const auto part = static_cast<NamePart>(parts.size());
    const std::vector<platform::Entry> entries = list(directory, parts);
    parts.emplace_back();
    for (const platform::Entry& entry : entries) {
      builder_.stop_if_overdue();
      const StorePath path = directory / entry.name;
      parts.back() = name_part(part, entry.name);
      const bool is_tag = part == NamePart::tag;
      const bool leads_nowhere =
          entry.type == FileType::symlink && !platform::info_if_known(builder_.path_to(path));
      if (!is_valid(part, parts.back()) ||
          (!leads_nowhere && builder_.is_directory(directory, entry) == is_tag)) {
        builder_.note_stray(path);
      } else if (is_tag) {
        add_tag(path, {parts[0], parts[1], parts[2], parts[3]});
      } else {
        walk(path, parts);
      }
    }
  }

  void add_tag(const StorePath& path, ModelName name) {
    const auto known = model_by_key_.try_emplace(name.key(), name.shown()).first;
    std::string model = is_v2_ ? known->second : name.shown();
    builder_.add_model(model);
    tags_.push_back({path, std::move(name), std::move(model), is_v2_});
  }

  Builder& builder_;
  bool is_v2_ = false;
  std::vector<Tag> tags_;
  std::map<std::string, std::string> model_by_key_;
  std::map<std::size_t, std::string> closed_directories_;
};

}  // namespace

std::vector<Tag> find_tags(Builder& builder) {
  TagFinder finder(builder);
  finder.walk_tree("manifests", false);
  finder.walk_tree("manifests-v2", true);
  return std::move(finder).finish();
}

}  // namespace blobcheck::stores::ollama
