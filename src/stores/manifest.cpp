#include "stores/manifest.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/text.h"
#include "stores/metadata.h"

namespace blobcheck::stores {
namespace {

enum class Field : std::uint8_t {
  unknown,
  schema_version,
  size,
  media_type,
  digest,
  runner,
  from,
  name,
  config,
  layers,
  manifests,
  urls,
  annotations,
  data,
  platform,
};

Field field_named(const std::string& key, bool is_top) {
  constexpr std::array<std::pair<std::string_view, Field>, 14> kFields{{
      {"mediatype", Field::media_type},
      {"digest", Field::digest},
      {"size", Field::size},
      {"from", Field::from},
      {"name", Field::name},
      {"urls", Field::urls},
      {"annotations", Field::annotations},
      {"data", Field::data},
      {"platform", Field::platform},
      {"runner", Field::runner},
      {"schemaversion", Field::schema_version},
      {"config", Field::config},
      {"layers", Field::layers},
      {"manifests", Field::manifests},
  }};
  const std::string lower = lower_case(key);
  for (const auto& [name, field] : kFields) {
    if (name == lower) {
      const bool is_for_entries = field == Field::digest || field == Field::size ||
                                  field == Field::from || field == Field::name ||
                                  field == Field::runner;
      return is_top && is_for_entries ? Field::unknown : field;
    }
  }
  return Field::unknown;
}

struct NeededKey {
  std::string_view name;
  Field field;
  bool is_at_top;
};

// A decoder skips a key that it does not know, so a misspelt one of these drops its value unseen.
constexpr auto kNeededKeys = std::to_array<NeededKey>({{"config", Field::config, true},
                                                       {"layers", Field::layers, true},
                                                       {"mediaType", Field::media_type, false},
                                                       {"digest", Field::digest, false},
                                                       {"size", Field::size, false},
                                                       {"name", Field::name, false}});

constexpr unsigned bit_of(Field field) {
  return 1U << static_cast<unsigned>(field);
}

// OCI lets a digest be in any algorithm.
bool is_foreign_digest(const std::string& text) {
  const auto parts = split(text, ':');
  const auto is_made_of = [](std::string_view part, std::string_view letters) {
    return !part.empty() && part.size() <= 256 &&
           part.find_first_not_of(letters) == std::string_view::npos;
  };
  return parts.size() == 2 && parts[0] != "sha256" && parts[0] != "sha512" &&
         is_made_of(parts[0], "abcdefghijklmnopqrstuvwxyz0123456789+._-") &&
         is_made_of(lower_case(parts[1]), "abcdefghijklmnopqrstuvwxyz0123456789=_-");
}

bool names_a_blob(const Descriptor& descriptor) {
  return descriptor.digest || !descriptor.foreign_digest.empty();
}

void set_digest(Descriptor& descriptor, const std::string& text) {
  descriptor.odd_spelling.clear();
  descriptor.digest = text.starts_with("sha256-")
                          ? Digest::from_hex(Algorithm::sha256, std::string_view(text).substr(7))
                          : Digest::parse_blob_name(text);
  descriptor.foreign_digest = !descriptor.digest && is_foreign_digest(text) ? text : "";
  if (!names_a_blob(descriptor) && !text.empty()) {
    throw not_a_digest(text);
  }
  if (descriptor.digest && (text[6] == '-' || !text.ends_with(descriptor.digest->hex))) {
    descriptor.odd_spelling = text;
  }
}

// Builds descriptors as the parser goes, so that memory follows the entries and not the JSON.
class ManifestReader final : public formats::JsonVisitor {
 public:
  ManifestReader(Manifest& top, std::size_t likely_layers) : top_(top) {
    top.layers.reserve(likely_layers);
  }

  void null() override {
    if (!is_skipping() && frames_.back().list != nullptr) {
      throw InvalidMetadata("one of its entries is null");
    }
  }

  void other_value() override {
    // Ollama knows none of these fields, so it accepts anything in them.
    if (is_skipping() || is_at(Field::unknown) || is_at(Field::urls) || is_at(Field::annotations) ||
        is_at(Field::data) || is_at(Field::platform)) {
      return;
    }
    if (frames_.back().list != nullptr) {
      throw InvalidMetadata("one of its entries is not an object");
    }
    throw InvalidMetadata(fmt::format("the value of \"{}\" has the wrong type{}", key_,
                                      is_at(Field::size) ? ": it must be a whole number" : ""));
  }

  void count(std::uint64_t number) override {
    if (number > std::numeric_limits<std::int64_t>::max()) {
      other_value();
    } else {
      take_integer(static_cast<std::int64_t>(number));
    }
  }

  void negative(std::int64_t number) override { take_integer(number); }

  void string(std::string& value) override {
    Descriptor& object = *frames_.back().object;
    if (is_at(Field::digest)) {
      set_digest(object, value);
    } else if (is_at(Field::media_type)) {
      object.media_type = value;
    } else if (is_at(Field::runner)) {
      object.runner = value;
    } else if ((skipped_depth_ == 1 && field_ == Field::urls) || is_at(Field::data)) {
      object.may_be_elsewhere = true;
    } else if (skipped_depth_ == 1 && field_ == Field::platform) {
      object.has_platform = true;
    } else if (skipped_depth_ == 1 && field_ == Field::annotations &&
               key_ == "org.opencontainers.image.ref.name") {
      object.ref_name = value;
    } else if (skipped_depth_ == 1 && field_ == Field::annotations &&
               key_ == "org.cncf.model.filepath") {
      object.file_path = value;
    } else if (is_at(Field::from)) {
      top_.layer_sources.insert(value);
    } else if (!is_at(Field::name)) {
      other_value();
    }
  }

  void key(std::string& name) override {
    key_ = name;
    if (!is_skipping()) {
      field_ = field_named(name, frames_.size() == 1);
      frames_.back().fields |= bit_of(field_);
      if (field_ == Field::unknown) {
        note_if_nearly_known(name);
      }
    }
  }

  void begin_object() override {
    if (frames_.empty()) {
      frames_.push_back({&top_});
    } else if (!is_skipping() && frames_.back().list != nullptr) {
      frames_.push_back({&frames_.back().list->emplace_back()});
    } else if (is_at(Field::config)) {
      frames_.back().object->config.resize(1);
      frames_.push_back({frames_.back().object->config.data()});
    } else {
      skip_container();
    }
  }

  void end_object() override {
    if (is_skipping()) {
      --skipped_depth_;
      return;
    }
    Descriptor& object = *frames_.back().object;
    std::erase_if(object.config, [](const Descriptor& config) { return !names_a_blob(config); });
    note_keys_of(frames_.back());
    frames_.pop_back();
    if (!frames_.empty() && frames_.back().list != nullptr && !names_a_blob(object)) {
      const bool is_inline_manifest = frames_.back().list == &frames_.back().object->manifests &&
                                      !(object.config.empty() && object.layers.empty());
      if (!is_inline_manifest) {
        throw InvalidMetadata("one of its entries has no digest");
      }
    }
  }

  void begin_array() override {
    if (!is_at(Field::layers) && !is_at(Field::manifests)) {
      skip_container();
      return;
    }
    Descriptor* const object = frames_.back().object;
    frames_.push_back({object, field_ == Field::layers ? &object->layers : &object->manifests});
    frames_.back().list->clear();
  }

  void end_array() override {
    if (is_skipping()) {
      --skipped_depth_;
    } else {
      frames_.pop_back();
    }
  }

 private:
  struct Frame {
    Descriptor* object;
    std::vector<Descriptor>* list = nullptr;  // Set while inside one of the object's lists.
    unsigned fields = 0;                      // Those whose keys it has, by `bit_of`.
    std::string odd_key;
    const NeededKey* key_like_it = nullptr;
  };

  void note_if_nearly_known(const std::string& name) {
    for (const NeededKey& needed : kNeededKeys) {
      if (needed.is_at_top == (frames_.size() == 1) &&
          differ_in_one_byte(lower_case(name), lower_case(needed.name))) {
        frames_.back().odd_key = name;
        frames_.back().key_like_it = &needed;
      }
    }
  }

  void note_keys_of(const Frame& frame) {
    if (frame.key_like_it != nullptr && (frame.fields & bit_of(frame.key_like_it->field)) == 0) {
      top_.misspelt_key = {frame.odd_key, frame.key_like_it->name};
    }
    if (frame.object == &top_) {
      top_.has_layers_key = (frame.fields & bit_of(Field::layers)) != 0;
    }
  }

  [[nodiscard]] bool is_skipping() const { return skipped_depth_ > 0; }
  [[nodiscard]] bool is_at(Field field) const {
    return !is_skipping() && frames_.back().list == nullptr && field_ == field;
  }

  void take_integer(std::int64_t number) {
    if (is_at(Field::size)) {
      frames_.back().object->size = number;
    } else if (!is_at(Field::schema_version)) {
      other_value();
    }
  }

  void skip_container() {
    other_value();
    ++skipped_depth_;
  }

  Manifest& top_;
  std::vector<Frame> frames_;
  std::string key_;
  Field field_ = Field::unknown;
  int skipped_depth_ = 0;
};

}  // namespace

bool differ_in_one_byte(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) {
    return false;
  }
  const auto same = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  return same < a.size() && a.substr(same + 1) == b.substr(same + 1);
}

Manifest parse_manifest(std::string bytes) {
  const JsonText text = first_json_object(std::move(bytes));
  Manifest manifest;
  manifest.has_trailing_bytes = text.has_trailing_bytes;
  constexpr std::size_t kUsualBytesOfLayer = 128;
  ManifestReader reader(manifest, text.object.size() / kUsualBytesOfLayer);
  visit_metadata(text.object, reader);
  return manifest;
}

}  // namespace blobcheck::stores
