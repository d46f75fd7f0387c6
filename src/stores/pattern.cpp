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
  using Visit = std::function<bool(const StorePath& path, const std::string& digits)>;

  PatternWalk(Builder& builder, Visit visit) : builder_(builder), visit_(std::move(visit)) {}

  bool walk(const StorePath& path, PatternParts parts, const std::string& digits, int depth = 0) {
    if (parts.empty()) {
      return visit_(path, digits);
    }
    const std::string_view part = parts.front();
    if (part == "**") {
      return walk_any_depth(path, parts, depth);
    }
    if (part == "..") {
      return walk(path.parent(), parts.subspan(1), digits);
    }
    if (!part.ends_with('*') && !part.ends_with('#')) {
      const StorePath inner = path / part;
      const bool is_symlink = platform::link_target(builder_.path_to(inner)).has_value();
      if (is_symlink) {
        builder_.note_if_it_leads_out(inner);
      }
      return !(is_symlink || builder_.examine(inner, {})) || walk(inner, parts.subspan(1), digits);
    }
    const std::vector<platform::Entry> entries = builder_.list(path);
    return std::all_of(entries.begin(), entries.end(), [&](const platform::Entry& entry) {
      return walk_entry(path, entry, parts, digits);
    });
  }

 private:
  bool walk_entry(const StorePath& directory, const platform::Entry& entry, PatternParts parts,
                  const std::string& digits) {
    const std::string_view prefix = parts.front().substr(0, parts.front().size() - 1);
    builder_.stop_if_overdue();
    const StorePath path = directory / entry.name;
    if (!entry.name.starts_with(prefix) ||
        (parts.size() > 1 && !builder_.is_directory(directory, entry))) {
      builder_.note_stray(path);
      return true;
    }
    if (entry.type == FileType::symlink) {
      builder_.note_if_it_leads_out(path);
    }
    return walk(path, parts.subspan(1),
                parts.front().ends_with('#') ? digits + entry.name.substr(prefix.size()) : digits);
  }

  bool walk_any_depth(const StorePath& directory, PatternParts parts, int depth) {
    if (!walk(directory, parts.subspan(1), {})) {
      return false;
    }
    const auto entries =
        depth < kDeepestDoubleStar ? builder_.list(directory) : std::vector<platform::Entry>();
    return std::all_of(entries.begin(), entries.end(), [&](const platform::Entry& entry) {
      return entry.type != FileType::directory ||
             walk(directory / entry.name, parts, {}, depth + 1);
    });
  }

  Builder& builder_;
  Visit visit_;
};

void add_match(Builder& builder, const BlobPattern& pattern, const StorePath& path,
               const std::string& digits) {
  if (!pattern.algorithm) {
    builder.note(
        FindingKind::no_digest, path,
        "it was not checked: its name is a digest in an algorithm that blobcheck does not support");
  } else if (const auto digest = Digest::from_hex(*pattern.algorithm, digits)) {
    builder.blob(path, *digest).is_manifest = pattern.is_manifest;
  } else {
    builder.inventory().loose_files.push_back(path);
    if (const std::string name = path.name();
        name.ends_with(".incomplete") || name.ends_with(".partial") || name.ends_with(".tmp")) {
      builder.note_partial(path);
    } else {
      builder.note_stray(path);
    }
  }
}

}  // namespace

void add_blobs(Builder& builder, const std::vector<BlobPattern>& patterns) {
  for (const BlobPattern& pattern : patterns) {
    PatternWalk(builder, [&](const StorePath& path, const std::string& digits) {
      add_match(builder, pattern, path, digits);
      return true;
    }).walk({}, split(pattern.path, '/'), {});
  }
}

bool has_match(const Path& root, std::string_view pattern, const StopCondition& stop) {
  Builder scratch(root, stop);
  return !PatternWalk(scratch, [](const StorePath&, const std::string&) {
            return false;
          }).walk({}, split(pattern, '/'), {});
}

}  // namespace blobcheck::stores
