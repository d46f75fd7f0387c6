#include "stores/pattern.h"

#include <algorithm>
#include <functional>
#include <span>

#include "base/text.h"

namespace blobcheck::stores {
namespace {

using PatternParts = std::span<const std::string_view>;

constexpr int kDeepestDoubleStar = 8;

class PatternWalk {
 public:
  // Gets the path and the digits, and answers whether to go on.
  using Visit = std::function<bool(const std::string& path, const std::string& digits)>;

  PatternWalk(Builder& builder, Visit visit) : builder_(builder), visit_(std::move(visit)) {}

  bool walk(const std::string& path, PatternParts parts, const std::string& digits, int depth = 0) {
    if (parts.empty()) {
      return visit_(path, digits);
    }
    const std::string_view part = parts.front();
    if (part == "**") {
      return walk_any_depth(path, parts, depth);
    }
    if (!part.ends_with('*') && !part.ends_with('#')) {
      const std::string inner = join_path(path, part);
      const bool is_link = platform::link_target(builder_.path_to(inner)).has_value();
      if (is_link) {
        builder_.note_if_it_leads_out(inner);
      }
      return !(is_link || builder_.look_at(inner, {})) || walk(inner, parts.subspan(1), digits);
    }
    const std::vector<platform::Entry> entries = builder_.list(path);
    return std::all_of(entries.begin(), entries.end(), [&](const platform::Entry& entry) {
      return walk_entry(path, entry, parts, digits);
    });
  }

 private:
  bool walk_entry(const std::string& folder, const platform::Entry& entry, PatternParts parts,
                  const std::string& digits) {
    const std::string_view prefix = parts.front().substr(0, parts.front().size() - 1);
    const std::string path = join_path(folder, entry.name);
    if (!entry.name.starts_with(prefix) ||
        (parts.size() > 1 && !builder_.is_folder(folder, entry))) {
      builder_.note_stray(path);
      return true;
    }
    if (entry.type == platform::FileType::link) {
      builder_.note_if_it_leads_out(path);
    }
    return walk(path, parts.subspan(1),
                parts.front().ends_with('#') ? digits + entry.name.substr(prefix.size()) : digits);
  }

  bool walk_any_depth(const std::string& folder, PatternParts parts, int depth) {
    if (!walk(folder, parts.subspan(1), {})) {
      return false;
    }
    const auto entries =
        depth < kDeepestDoubleStar ? builder_.list(folder) : std::vector<platform::Entry>();
    return std::all_of(entries.begin(), entries.end(), [&](const platform::Entry& entry) {
      return entry.type != platform::FileType::folder ||
             walk(join_path(folder, entry.name), parts, {}, depth + 1);
    });
  }

  Builder& builder_;
  Visit visit_;
};

void add_match(Builder& builder, const BlobPattern& pattern, const std::string& path,
               const std::string& digits) {
  if (!pattern.algorithm) {
    builder.note(FindingKind::no_digest, path,
                 "its name is in an algorithm that blobcheck does not have");
  } else if (const auto digest = Digest::from_hex(*pattern.algorithm, digits)) {
    builder.blob(path, *digest).is_manifest = pattern.is_manifest;
  } else {
    builder.inventory().loose_files.push_back(path);
    if (path.ends_with(".incomplete") || path.ends_with(".partial") || path.ends_with(".tmp")) {
      builder.note_partial(path);
    } else {
      builder.note_stray(path);
    }
  }
}

}  // namespace

void add_blobs(Builder& builder, const std::vector<BlobPattern>& patterns) {
  for (const BlobPattern& pattern : patterns) {
    PatternWalk(builder, [&](const std::string& path, const std::string& digits) {
      add_match(builder, pattern, path, digits);
      return true;
    }).walk("", split(pattern.path, '/'), {});
  }
}

bool has_match(const std::string& root, std::string_view pattern) {
  Builder scratch(root, {});
  return !PatternWalk(scratch, [](const std::string&, const std::string&) {
            return false;
          }).walk("", split(pattern, '/'), {});
}

}  // namespace blobcheck::stores
