#include "stores/files/sidecars/sidecars.h"

#include <algorithm>
#include <array>
#include <utility>

#include <iterator>
#include "base/text.h"
#include "platform/file.h"
#include "platform/paths.h"
#include "platform/safe_path_walk.h"
#include "stores/files/sidecars/readers.h"

namespace blobcheck::stores::files::sidecars {
namespace {

struct SidecarKind {
  std::string_view name;  // With a dot first, it takes the place of the model file's ending.
  std::optional<Published> (*read)(std::string_view bytes, const Subject& file);
  std::vector<Provenance> (*identify)(std::string_view bytes, const Subject& file) = nullptr;

  [[nodiscard]] bool is_ending() const { return name.starts_with('.'); }
};

constexpr std::array<SidecarKind, 4> kSidecarsBeside{
    {{".civitai.info", read_civitai_helper, identify_by_civitai_helper},
     {".cm-info.json", read_stability_matrix, identify_by_stability_matrix},
     {".metadata.json", read_lora_manager, identify_by_lora_manager},
     {"model.yml", read_jan}}};
constexpr std::array kSearchesAbove{search_lm_studio, search_git_lfs};

std::string stem_of_model(const StorePath& model) {
  return model.text().substr(0, model.text().rfind('.'));
}

void search_beside(Search& search, const DirectoryContents& contents) {
  std::map<std::string, std::size_t> models_by_stem;
  for (const StorePath& model : search.models) {
    ++models_by_stem[stem_of_model(model)];
  }
  for (const StorePath& model : search.models) {
    const std::string stem = stem_of_model(model);
    for (const SidecarKind& kind : kSidecarsBeside) {
      const StorePath sidecar =
          kind.is_ending() ? StorePath(stem + std::string(kind.name)) : model.parent() / kind.name;
      const auto info = contents.files.contains(sidecar)
                            ? platform::info_if_known(search.builder.path_to(model))
                            : std::nullopt;
      if (!info) {
        continue;
      }
      const Path path = search.builder.path_to(sidecar);
      search.read(path, [&](const std::string& bytes) {
        if (auto found = kind.read(bytes, {model.name(), info->size(), models_by_stem[stem] > 1})) {
          search.offer(model, path, *found);
        }
      });
    }
  }
}

}  // namespace

void Search::note(const Path& sidecar, const std::string& message) {
  const StorePath path = StorePath::within(builder.root(), sidecar).value_or(StorePath());
  if (noted_.insert(message).second) {
    builder.note(FindingKind::not_checked, path, message);
    builder.inventory().shared_metadata.push_back(path);
  }
}

void Search::read(const Path& sidecar, const Visit& visit) {
  builder.stop_if_overdue();
  try {
    if (!platform::is_regular_file(sidecar)) {
      return;
    }
    const auto bytes = platform::open_guarded(sidecar).read_all(kMaxManifestBytes);
    if (!bytes) {
      throw InvalidMetadata("it is too large");
    }
    refuse_blank(*bytes);
    visit(*bytes);
  } catch (const Failure& fault) {
    note(sidecar, fmt::format("{} may have a publisher's digest, but was not used: {}", sidecar,
                              fault.message()));
  }
}

void Search::offer(const StorePath& model, const Path& sidecar, const Published& published) {
  const auto [known, is_new] = offers.try_emplace(model, Offer{sidecar, published});
  if (!is_new && known->second.published.digest != published.digest) {
    known->second.is_disputed = true;
    note(sidecar,
         fmt::format("{} gives {} another digest than {} does, so neither was used", sidecar, model,
                     sidecar == known->second.sidecar ? std::string("an earlier entry")
                                                      : known->second.sidecar.string()));
  } else if (!is_new) {
    Published& kept = known->second.published;
    if (!kept.provenance) {
      kept.provenance = published.provenance;
    }
    if (kept.tensor_data_hash.empty()) {
      kept.tensor_data_hash = published.tensor_data_hash;
    }
  }
}

formats::JsonValue parse_sidecar(std::string_view bytes) {
  std::optional<formats::JsonError> error;
  formats::JsonValue value = formats::parse_json(bytes, &error);
  if (error) {
    throw InvalidMetadata(
        fmt::format("it is not valid JSON in UTF-8, at byte {}: {}", error->offset, error->cause));
  }
  return value;
}

std::optional<Digest> sha256_in(std::string_view text) {
  if (trimmed(text).empty()) {
    return std::nullopt;
  }
  auto digest = parse_typed_digest(text);
  if (!digest || digest->algorithm != Algorithm::sha256) {
    throw not_a_digest(text);
  }
  return digest;
}

bool is_sidecar(std::string_view file_name) {
  return std::ranges::any_of(kSidecarsBeside, [&](const SidecarKind& kind) {
    return kind.is_ending() ? file_name.ends_with(kind.name) : file_name == kind.name;
  });
}

std::vector<Provenance> origins_beside(const Path& model, bool shares_stem) {
  std::vector<Provenance> origins;
  for (const SidecarKind& kind : kSidecarsBeside) {
    if (kind.identify == nullptr) {
      continue;
    }
    const Path sidecar = model.parent_path() / (model.stem().string() + std::string(kind.name));
    const auto bytes = platform::read_if_possible(sidecar, kMaxManifestBytes);
    if (!bytes) {
      continue;
    }
    const std::uint64_t size = platform::info_if_known(model).value_or(platform::FileInfo()).size();
    try {
      std::ranges::copy(kind.identify(*bytes, {model.filename().string(), size, shares_stem}),
                        std::back_inserter(origins));
    } catch (const InvalidMetadata&) {
      // The search for digests has given it a notice.
    }
  }
  return origins;
}

std::map<StorePath, ListedFile> find_digests(Builder& builder, const DirectoryContents& contents) {
  Search search(builder);
  for (const auto& [path, type] : contents.files) {
    if (const auto format = format_promised_by(path.name());
        format && format != ModelFormat::companion) {
      search.models.push_back(path);
    }
  }
  std::map<StorePath, ListedFile> found;
  if (search.models.empty()) {
    return found;
  }
  search_beside(search, contents);
  for (const auto search_above : kSearchesAbove) {
    search_above(search);
  }
  for (const auto& [model, offer] : search.offers) {
    if (!offer.is_disputed && platform::is_regular_file(builder.path_to(model))) {
      found.emplace(model, ListedFile{.digest = offer.published.digest,
                                      .list_above = offer.sidecar,
                                      .source = PlainFile::Source::sidecar,
                                      .as_downloaded = offer.published.as_downloaded,
                                      .provenance = offer.published.provenance,
                                      .tensor_data_hash = offer.published.tensor_data_hash});
    }
  }
  return found;
}

}  // namespace blobcheck::stores::files::sidecars
