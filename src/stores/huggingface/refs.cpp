#include <fmt/core.h>

#include <algorithm>

#include "base/shell.h"
#include "base/text.h"
#include "stores/huggingface/readers.h"
#include "stores/metadata.h"

namespace blobcheck::stores::huggingface {
namespace {

struct Ref {
  StorePath path;
  std::string bytes;
  std::string commit;  // As its writer meant it.
};

std::string misspelling_of(const Ref& ref) {
  const std::string text = ascii_part(ref.bytes);
  std::vector<std::string> causes;
  if (text != ref.bytes) {
    causes.emplace_back("stray bytes such as a byte-order mark");
  }
  if (trimmed(text) != text) {
    causes.emplace_back(text.find_first_of("\r\n") == std::string::npos ? "blanks" : "a line end");
  }
  if (lower_case(text) != text) {
    causes.emplace_back("upper case letters");
  }
  return join(causes, " and ");
}

class RefReader {
 public:
  RefReader(Builder& builder, const Repo& repo) : builder_(builder), repo_(repo) {}

  void read(const StorePath& path, const platform::Entry& entry) {
    if (is_junk(entry.name) || entry.name.ends_with(".tmp")) {
      builder_.note_stray(path);
    } else if (const auto bytes = builder_.read_metadata(path, repo_.name)) {
      std::string commit = lower_case(trimmed(ascii_part(*bytes)));
      if (is_commit(commit)) {
        refs_.push_back({path, *bytes, std::move(commit)});
      } else {
        builder_.note_invalid(path, "it does not contain a commit hash", repo_.name);
        add_revision(path, {});
      }
    } else {
      add_revision(path, {});
    }
  }

  void note_quirks(const std::vector<std::string>& snapshots) {
    const auto unreferenced =
        std::find_if(snapshots.begin(), snapshots.end(), [&](const auto& commit) {
          return std::none_of(refs_.begin(), refs_.end(),
                              [&](const Ref& ref) { return ref.commit == commit; });
        });
    for (const Ref& ref : refs_) {
      builder_.stop_if_overdue();
      // With no snapshot there is nothing to check, and a check of nothing must not pass.
      const bool has_snapshot = std::ranges::find(snapshots, ref.commit) != snapshots.end();
      if (has_snapshot) {
        add_revision(ref.path, ref.commit);
      } else {
        builder_.add_model(repo_.name).revisions.push_back({.paths = {ref.path}});
      }
      const bool is_found =
          std::find(snapshots.begin(), snapshots.end(), ref.bytes) != snapshots.end();
      const std::string quirk = is_found ? "" : quirk_of(ref, unreferenced != snapshots.end());
      if (!quirk.empty()) {
        builder_.note(FindingKind::manifest_quirk, ref.path, quirk, repo_.name);
      }
    }
  }

 private:
  void add_revision(const StorePath& ref, const std::string& commit) {
    const std::string name = ref.within(repo_.directory / "refs").value_or(ref).text();
    builder_.add_model(repo_.name).revisions.push_back({name, commit, {ref}});
  }

  [[nodiscard]] bool lacks(std::string_view directory, const std::string& commit) const {
    try {
      return !platform::info_of(builder_.path_to(repo_.directory / directory / commit));
    } catch (const platform::Error&) {
      return false;
    }
  }

  // Empty if there is none.
  [[nodiscard]] std::string quirk_of(const Ref& ref, bool has_unreferenced_snapshot) const {
    const bool has_snapshot = !lacks("snapshots", ref.commit);
    if (ref.bytes != ref.commit) {
      return fmt::format(
          "it has {}, and hf compares a ref exactly, so it finds no files offline. {}: {}",
          misspelling_of(ref),
          has_snapshot ? "Write the bare hash"
                       : "That commit has no snapshot either, so download it after this",
          line_to_write(ref.commit, builder_.path_to(ref.path).string()));
    }
    // hf writes a ref when it only learns that a file does not exist. That does harm only if the
    // ref thereby left a snapshot behind.
    const bool was_only_asked_about = !lacks(".no_exist", ref.commit);
    if (has_snapshot || (was_only_asked_about && !has_unreferenced_snapshot)) {
      return {};
    }
    return fmt::format(
        "it points to the commit {}, which has no snapshot, so hf finds no files offline. Download "
        "that revision{}",
        ref.commit,
        has_unreferenced_snapshot
            ? ", or write the name of a directory in snapshots/ here, with no line end"
            : " again");
  }

  Builder& builder_;
  const Repo& repo_;
  std::vector<Ref> refs_;
};

}  // namespace

void read_refs(Builder& builder, const Repo& repo, const std::vector<std::string>& snapshots) {
  RefReader reader(builder, repo);
  builder.walk(
      repo.directory / "refs", repo.name,
      [&](const StorePath& path, const platform::Entry& entry) { reader.read(path, entry); });
  reader.note_quirks(snapshots);
}

}  // namespace blobcheck::stores::huggingface
