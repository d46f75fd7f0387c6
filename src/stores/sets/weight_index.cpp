#include "stores/sets/weight_index.h"

#include <nlohmann/json.hpp>
#include <set>

#include "domain/messages/models.h"
#include "domain/messages/stores.h"
#include "stores/json_text.h"
#include "stores/model_files.h"
#include "stores/plain_text.h"

namespace blobcheck::stores {
namespace {

constexpr std::string_view kIndexMark = ".index.";

// An index may name 100,000 tensors, so only the names of the files are kept.
class WeightMapReader final : public nlohmann::json::json_sax_t {
 public:
  std::optional<std::set<std::string>> files;

  bool start_object(std::size_t /*size*/) override {
    if (depth_ == 1 && is_weight_map_) {
      files.emplace();
    } else {
      (void)refuse_in_weight_map();
    }
    ++depth_;
    return true;
  }
  bool start_array(std::size_t /*size*/) override {
    ++depth_;
    return refuse_in_weight_map();
  }
  bool end_object() override { return --depth_ >= 0; }
  bool end_array() override { return --depth_ >= 0; }

  bool key(std::string& name) override {
    is_weight_map_ = depth_ == 1 ? name == "weight_map" : is_weight_map_;
    return true;
  }
  bool string(std::string& text) override {
    if (depth_ != 2 || !is_weight_map_) {
      return refuse_in_weight_map();
    }
    files.value().insert(text);
    return true;
  }

  bool null() override { return refuse_in_weight_map(); }
  bool boolean(bool /*value*/) override { return refuse_in_weight_map(); }
  bool number_integer(std::int64_t /*value*/) override { return refuse_in_weight_map(); }
  bool number_unsigned(std::uint64_t /*value*/) override { return refuse_in_weight_map(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return refuse_in_weight_map();
  }
  bool binary(binary_t& /*value*/) override { return refuse_in_weight_map(); }

  bool parse_error(std::size_t offset, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    throw InvalidMetadata(about_stores::InvalidJson{offset});
  }

 private:
  [[nodiscard]] bool refuse_in_weight_map() const {
    if (is_weight_map_) {
      throw InvalidMetadata(about_models::Plain::index_has_no_weight_map);
    }
    return true;
  }

  int depth_ = 0;
  bool is_weight_map_ = false;
};

}  // namespace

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
  const JsonText text = first_json_object(std::move(bytes));
  if (text.has_trailing_bytes) {
    throw InvalidMetadata(about_stores::Plain::bytes_after_object);
  }
  WeightMapReader reader;
  nlohmann::json::sax_parse(text.object, &reader);
  if (!reader.files) {
    throw InvalidMetadata(about_models::Plain::index_has_no_weight_map);
  }
  std::set<StorePath> parts;
  for (const std::string& name : *reader.files) {
    const auto part = path_below(name);
    if (!part) {
      throw InvalidMetadata(about_models::PartLeadsOut{name});
    }
    parts.insert(*part);
  }
  return {parts.begin(), parts.end()};
}

}  // namespace blobcheck::stores
