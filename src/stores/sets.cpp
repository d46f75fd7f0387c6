#include "stores/sets.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include <span>
#include <utility>
#include "base/text.h"
#include "base/units.h"
#include "formats/model_file.h"
#include "hash/hasher.h"
#include "platform/safe_path_walk.h"
#include "stores/metadata.h"
#include "stores/model_files.h"
#include "stores/pieces.h"

namespace blobcheck::stores {
namespace {

constexpr std::string_view kIndexMark = ".index.";

constexpr const char* kNoWeightMap = R"(it has no "weight_map" of tensors and their files)";

// An index may name 100,000 tensors, so only the names of the files are kept.
class WeightMapReader final : public formats::JsonVisitor {
 public:
  std::optional<std::set<std::string>> files;

  void begin_object() override {
    if (depth_ == 1 && is_weight_map_) {
      files.emplace();
    } else {
      other_value();
    }
    ++depth_;
  }
  void begin_array() override {
    other_value();
    ++depth_;
  }
  void end_object() override { --depth_; }
  void end_array() override { --depth_; }

  void key(std::string& name) override {
    if (depth_ == 1) {
      is_weight_map_ = name == "weight_map";
    }
  }
  void string(std::string& text) override {
    if (depth_ == 2 && is_weight_map_) {
      files.value().insert(text);
    } else {
      other_value();
    }
  }
  void other_value() override {
    if (is_weight_map_) {
      throw InvalidMetadata(kNoWeightMap);
    }
  }

 private:
  int depth_ = 0;
  bool is_weight_map_ = false;
};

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

// As in model-00002-of-00005.safetensors.
bool is_named_as_shard(std::string_view name) {
  const std::size_t of = name.rfind("-of-");
  return of != std::string_view::npos && of > 0 && parse_count(name.substr(of - 1, 1)) &&
         parse_count(name.substr(of + 4, 1)) && format_promised_by(name);
}

// Its directory and its ending.
std::pair<StorePath, std::string> family_of(const StorePath& shard) {
  const std::string name = shard.name();
  return {shard.parent(), name.substr(name.rfind('.') + 1)};
}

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
      } else if (format_promised_by(name) == ModelFormat::onnx) {
        add_onnx(path, digest);
      }
    }
    note_stale_indexes();
    return std::move(sets_);
  }

 private:
  // Nothing if the file is damaged or cannot be read, which its own check reports.
  std::map<std::string, TensorLayout> external_data_of(const StorePath& path,
                                                       const std::optional<Digest>& digest) {
    builder_.stop_if_overdue();
    try {
      if (!platform::is_regular_file(builder_.path_to(path))) {
        return {};
      }
      const platform::File file = platform::open_guarded(builder_.path_to(path));
      const auto read = [&](std::span<std::byte> buffer, std::uint64_t offset) {
        builder_.stop_if_overdue();
        std::ranges::fill(buffer.subspan(file.read(buffer, offset)), std::byte{0});
      };
      auto data = formats::onnx_external_data({file.info().size(), read});
      // One changed letter of a location would call for a file that never was.
      const auto bytes = digest && !data.empty() ? file.read_all(kMaxManifestBytes) : std::nullopt;
      if (bytes && hash::digest_of(digest->algorithm, *bytes) != digest) {
        return {};
      }
      return data;
    } catch (const platform::Error&) {
      return {};
    }
  }

  void add_onnx(const StorePath& path, const std::optional<Digest>& digest) {
    FileSet set{.name = path, .index = path};
    std::vector<StorePath> parts{path};
    bool has_noted = false;
    for (auto& [location, layout] : external_data_of(path, digest)) {
      if (const auto below = path_below(location)) {
        const StorePath part = path.parent() / below->text();
        if (part != path &&
            set.layouts.emplace(part, std::make_shared<const TensorLayout>(std::move(layout)))
                .second) {
          parts.push_back(part);
        }
      } else if (!std::exchange(has_noted, true)) {
        builder_.note(FindingKind::manifest_quirk, path,
                      "it keeps tensors outside its directory, which were not checked: " + location,
                      model_.empty() ? path.text() : model_);
      }
    }
    if (parts.size() > 1) {
      add(std::move(set), parts);
    }
  }

  // An index alone is only of a model that was not downloaded.
  void note_stale_indexes() {
    if (indexes_without_parts_.empty()) {
      return;
    }
    std::set<StorePath> named;
    for (const FileSet& set : sets_) {
      named.insert(set.present.begin(), set.present.end());
    }
    std::map<std::pair<StorePath, std::string>, StorePath> unnamed;
    for (const auto& [path, digest] : files_) {
      if (is_named_as_shard(path.name()) && !named.contains(path)) {
        unnamed.emplace(family_of(path), path);
      }
    }
    for (const auto& [index, part] : indexes_without_parts_) {
      if (const auto other = unnamed.find(family_of(part)); other != unnamed.end()) {
        builder_.note(
            FindingKind::manifest_quirk, index,
            fmt::format("none of its shards is here, such as {}, but others are, such as {}. A "
                        "program that goes by this index will not load them: download the index "
                        "and the shards from the same revision",
                        part.name(), other->second.name()),
            model_);
      }
    }
  }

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
      std::erase_if(set.absent,
                    [&](const StorePath& part) { return !reported_.insert(part).second; });
      sets_.push_back(std::move(set));
    } else if (set.index && !parts.empty()) {
      indexes_without_parts_.emplace(*set.index, parts.front());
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
    } catch (const platform::SymlinkRefused& refusal) {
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
                      "this index matches its digest but cannot be used, so a missing part would "
                      "not be noticed: " +
                          fault.message(),
                      model_);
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
  std::set<StorePath> reported_;
  std::map<StorePath, StorePath> indexes_without_parts_;  // Each with one of those.
  std::vector<FileSet> sets_;
};

}  // namespace

std::vector<FileSet> find_sets(Builder& builder, const KnownFiles& files,
                               const std::string& model) {
  return SetFinder(builder, files, model).find();
}

bool may_define_set(std::string_view file_name) {
  return model_indexed_by(file_name) || SplitName::parse(file_name) ||
         format_promised_by(file_name) == ModelFormat::onnx || joined_name_of(file_name);
}

void describe_external_data(Builder& builder, const std::vector<FileSet>& sets) {
  std::map<StorePath, std::shared_ptr<const TensorLayout>> layouts;
  for (const FileSet& set : sets) {
    layouts.insert(set.layouts.begin(), set.layouts.end());
  }
  if (layouts.empty()) {
    return;
  }
  for (UndigestedFile& file : builder.inventory().undigested) {
    if (const auto layout = layouts.find(file.path);
        layout != layouts.end() && !file.is_absent_part) {
      file.format = ModelFormat::tensor_data;
      file.layout = layout->second;
      file.is_surely_model = true;
    }
  }
}

void mark_as_absent_part(UndigestedFile& file, const FileSet& set, AbsentPart state) {
  std::string message = fmt::format("it does not exist, but {} needs it",
                                    set.index.value_or(set.present.front()).name());
  file.kind = FindingKind::missing;
  if (state == AbsentPart::may_be_arriving) {
    file.kind = FindingKind::unstable;
    message += "; a download is in progress, so check again when it has finished";
  } else if (state == AbsentPart::never_published) {
    message += "; this revision has no such file, so downloading it again will not help";
  }
  file.format.reset();
  file.is_unfinished = false;
  file.cure.clear();
  file.message = std::move(message);
  file.is_absent_part = true;
}

std::optional<std::string> model_indexed_by(std::string_view file_name) {
  constexpr std::string_view kEnding = ".json";
  const std::size_t mark = file_name.rfind(kIndexMark);
  if (file_name.starts_with('.') || !file_name.ends_with(kEnding) ||
      mark == std::string_view::npos) {
    return std::nullopt;
  }
  file_name.remove_suffix(kEnding.size());
  return std::string(file_name).erase(mark, kIndexMark.size() - 1);
}

bool promises_weight_index(std::string_view file_name) {
  const std::string_view stem = file_name.substr(0, file_name.rfind(kIndexMark));
  return model_indexed_by(file_name) && is_named_as_weights(stem);
}

std::vector<StorePath> parse_weight_index(std::string bytes) {
  WeightMapReader reader;
  visit_metadata(only_json_object(std::move(bytes)), reader);
  if (!reader.files) {
    throw InvalidMetadata(kNoWeightMap);
  }
  std::set<StorePath> parts;
  for (const std::string& name : *reader.files) {
    const auto part = path_below(name);
    if (!part) {
      throw InvalidMetadata("it references a file outside its directory: " + name);
    }
    parts.insert(*part);
  }
  return {parts.begin(), parts.end()};
}

}  // namespace blobcheck::stores
