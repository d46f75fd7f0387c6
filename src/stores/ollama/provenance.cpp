#include "stores/ollama/provenance.h"

#include <algorithm>
#include <limits>

#include "platform/paths.h"

namespace blobcheck::stores::ollama {
namespace {

// `ollama create` ends its compact JSON with a newline, whatever the model is made from. A push
// encodes it again without one, except for a model of tensor layers.
bool is_written_by_create(std::string_view manifest) {
  return manifest.starts_with(R"({"schemaVersion":2,)") && manifest.ends_with("}\n");
}

std::string repository_of(const Tag& tag) {
  const std::string key = tag.name.key();
  return key.substr(0, key.rfind('/'));
}

// When a repository's first tag with some content was written, and when its directory last changed.
struct RepositoryTimes {
  std::int64_t tag_ns = std::numeric_limits<std::int64_t>::max();
  std::int64_t directory_ns = std::numeric_limits<std::int64_t>::max();
};

void lower_to_mtime(std::int64_t& time_ns, const Path& path) {
  try {
    if (const auto info = platform::link_info_of(path)) {
      time_ns = std::min(time_ns, info->identity.mtime_ns);
    }
  } catch (const platform::Error&) {
    // With no time, it counts as a copy.
  }
}

}  // namespace

Provenance::Provenance(Path root, const std::vector<Tag>& tags)
    : root_(std::move(root)), real_root_(platform::resolved_path(root_)) {
  for (const Tag& tag : tags) {
    model_keys_.insert(tag.name.key());
  }
}

void Provenance::add_tag(const Tag& tag, std::string_view manifest,
                         std::shared_ptr<Recovery> recovery) {
  if (!recovery->origin) {
    return;
  }
  if (is_written_by_create(manifest)) {
    created_.insert(tag.model);
  }
  tags_by_content_[std::hash<std::string_view>()(manifest)].push_back(&tag);
  recoveries_.emplace_back(&tag, std::move(recovery));
}

// A pulled model keeps its publisher's `from`, so only one that leads into this store counts. The
// path is compared and not looked at, since any path may hang.
bool Provenance::is_local_source(const Tag& tag, const std::string& source) const {
  if (const Path path(source); path.is_absolute()) {
    return path.parent_path() == root_ / "blobs" || path.parent_path() == real_root_ / "blobs";
  }
  const std::string base = ModelName::parse(source).key();
  return base != tag.name.key() && model_keys_.contains(base);
}

void Provenance::add_sources(const Tag& tag, const std::set<std::string>& sources) {
  if (std::ranges::any_of(sources, [&](const auto& from) { return is_local_source(tag, from); })) {
    created_.insert(tag.model);
  }
}

// `ollama cp` copies a manifest byte for byte, so only its age tells the original. A later pull
// rewrites the tag and a new tag changes the directory, so the original must be first by both.
void Provenance::find_copies(const std::vector<const Tag*>& equals, const StopCondition& stop) {
  std::map<std::string, RepositoryTimes> times;
  for (const Tag* const tag : equals) {
    stop_if_overdue(stop);
    RepositoryTimes& first = times[repository_of(*tag)];
    lower_to_mtime(first.tag_ns, tag->path.under(root_));
    lower_to_mtime(first.directory_ns, tag->path.parent().under(root_));
  }
  const auto oldest =
      std::ranges::min_element(times, {}, [](const auto& entry) { return entry.second.tag_ns; });
  const bool is_original = std::ranges::all_of(times, [&](const auto& other) {
    return other.first == oldest->first ||
           (oldest->second.tag_ns < other.second.tag_ns &&
            oldest->second.directory_ns <= other.second.directory_ns);
  });
  for (const Tag* const tag : equals) {
    if (!is_original || repository_of(*tag) != oldest->first) {
      created_.insert(tag->model);
    }
  }
}

void Provenance::mark_created_models(const StopCondition& stop) {
  for (const auto& [content, equals] : tags_by_content_) {
    if (equals.size() > 1) {
      find_copies(equals, stop);
    }
  }
  for (const auto& [tag, recovery] : recoveries_) {
    if (created_.contains(tag->model)) {
      recovery->origin->is_created_here = true;
      recovery->refetch.front().note =
          "If you made the model with `ollama create` or `ollama cp`, repeat that command, since a "
          "pull would replace your version. Otherwise pull it again, with Ollama running:";
    }
  }
}

}  // namespace blobcheck::stores::ollama
