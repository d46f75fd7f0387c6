#include "stores/sets/sets.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "domain/messages/models.h"
#include "domain/messages/stores.h"
#include "hash/hasher.h"
#include "platform/process.h"
#include "platform/safe_path_walk.h"
#include "stores/sets/weight_index.h"

namespace blobcheck::stores {
namespace {

// One name may call for 99,999.
constexpr std::size_t kMostAbsentParts = 1000;

// STEM-00002-of-00005.gguf
struct SplitName {
  std::string stem;
  std::uint64_t count = 0;
  std::string ending;

  static std::optional<SplitName> parse(std::string_view name) {
    constexpr std::size_t kTailLength = std::string_view("-00002-of-00005.gguf").size();
    if (name.size() <= kTailLength || format_promised_by(name) != ModelFormat::gguf) {
      return std::nullopt;
    }
    const std::string_view tail = name.substr(name.size() - kTailLength);
    const auto number = parse_count(tail.substr(1, 5));
    const auto count = parse_count(tail.substr(10, 5));
    if (tail[0] != '-' || tail.substr(6, 4) != "-of-" || !number || !count || number > count) {
      return std::nullopt;
    }
    return SplitName{std::string(name.substr(0, name.size() - kTailLength)), *count,
                     std::string(tail.substr(15))};
  }

  [[nodiscard]] std::string part(std::uint64_t number) const {
    return fmt::format("{}-{:05}-of-{:05}{}", stem, number, count, ending);
  }
};

class SetFinder {
 public:
  SetFinder(Builder& builder, const KnownFiles& files, const std::string& model)
      : builder_(builder), files_(files), model_(model) {}

  std::vector<FileSet> find() && {
    for (const auto& [path, digest] : files_) {
      const std::string name = path.name();
      if (const auto indexed = model_indexed_by(name); indexed && is_plain_name(*indexed)) {
        add({.name = path.parent() / *indexed, .index = path}, parts_in_index(path, digest));
      } else if (const auto split = SplitName::parse(name)) {
        add_split(path.parent(), *split);
      }
    }
    return std::move(sets_);
  }

 private:
  void add_split(const StorePath& directory, const SplitName& split) {
    // llama.cpp counts from 1, so a part 0 is of another program's set.
    if (!splits_seen_.insert(directory / split.part(1)).second ||
        files_.contains(directory / split.part(0))) {
      return;
    }
    std::vector<StorePath> parts;
    for (std::uint64_t number = 1; number <= split.count; ++number) {
      parts.push_back(directory / split.part(number));
    }
    add({.name = directory / (split.stem + split.ending)}, parts);
  }

  void add(FileSet set, const std::vector<StorePath>& parts) {
    for (const StorePath& part : parts) {
      const bool is_known = files_.contains(part) || !builder_.is_absent(part);
      if (is_known || set.absent.size() < kMostAbsentParts) {
        (is_known ? set.present : set.absent).push_back(part);
      }
    }
    // Two indexes may call for one file.
    if (!set.present.empty()) {
      std::erase_if(set.absent, [&](const StorePath& part) { return !told_.insert(part).second; });
      sets_.push_back(std::move(set));
    }
  }

  // Nothing if it is damaged or cannot be read, and a finding says so.
  std::optional<std::string> read_index(const StorePath& path,
                                        const std::optional<Digest>& digest) {
    try {
      if (!platform::info_of(builder_.path_to(path))) {
        return std::nullopt;
      }
      auto bytes = builder_.read_metadata_or_throw(path);
      const bool is_damaged =
          bytes && digest && hash::digest_of(digest->algorithm, *bytes) != digest;
      return is_damaged ? std::nullopt : bytes;
    } catch (const platform::LinkRefused& refusal) {
      builder_.note_unreadable(path, refusal, model_);
    } catch (const platform::Error& error) {
      // The check of a blob meets the same permissions.
      if (digest ? error.kind() != ErrorKind::denied : promises_weight_index(path.name())) {
        builder_.note_unreadable(path, error, model_);
      }
    }
    return std::nullopt;
  }

  std::vector<StorePath> parts_in_index(const StorePath& path,
                                        const std::optional<Digest>& digest) {
    std::vector<StorePath> parts;
    try {
      if (auto bytes = read_index(path, digest)) {
        parts = parse_weight_index(std::move(*bytes));
      }
    } catch (const InvalidMetadata& fault) {
      if (!promises_weight_index(path.name())) {
        return {};
      }
      if (digest) {
        builder_.note(FindingKind::manifest_quirk, path,
                      about_models::UnusableIndex{fault.message()}, model_);
      } else {
        builder_.note_invalid(path, fault.message(), model_);
      }
    }
    for (StorePath& part : parts) {
      part = path.parent() / part.text();
    }
    return parts;
  }

  Builder& builder_;
  const KnownFiles& files_;
  const std::string& model_;
  std::set<StorePath> splits_seen_;
  std::set<StorePath> told_;
  std::vector<FileSet> sets_;
};

}  // namespace

std::vector<FileSet> find_sets(Builder& builder, const KnownFiles& files,
                               const std::string& model) {
  return SetFinder(builder, files, model).find();
}

void mark_as_absent_part(UndigestedFile& file, const FileSet& set,
                         about_models::PartIsAbsent::State state) {
  const bool may_arrive = state == about_models::PartIsAbsent::State::may_be_arriving;
  file.format.reset();
  file.kind = may_arrive ? FindingKind::unstable : FindingKind::missing;
  file.message = about_models::PartIsAbsent{state, set.called_for_by()};
  file.is_absent_part = true;
}

bool is_partial_download(std::string_view file_name) {
  constexpr std::array<std::string_view, 8> kEndings{
      ".incomplete", ".downloadInProgress", ".part",       ".partial",
      ".crdownload", ".download",           ".opdownload", ".aria2"};
  return std::ranges::any_of(kEndings,
                             [&](std::string_view ending) { return file_name.ends_with(ending); });
}

bool is_being_written(const Path& path) {
  constexpr std::int64_t kMinute = 60 * kNanosPerSecond;
  const auto info = platform::info_if_known(path);
  const std::int64_t now = platform::nanoseconds_since_1970();
  // A file server's clock may be ahead, but a time far in the future is only wrong.
  return info && info->identity.mtime_ns > now - kMinute && info->identity.mtime_ns < now + kMinute;
}

}  // namespace blobcheck::stores
