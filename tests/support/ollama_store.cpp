#include "support/ollama_store.h"

#include <fmt/core.h>

#include "base/text.h"
#include "stores/catalogue.h"
#include "support/bytes.h"

namespace blobcheck::test {

OllamaStore::OllamaStore() {
  make_directory("blobs");
  make_directory("manifests");
}

std::string OllamaStore::blob_path(std::string_view bytes) {
  return "blobs/sha256-" + reference_digest(bytes).hex;
}

std::string OllamaStore::tag_path(const std::string& model) {
  return "manifests/registry.ollama.ai/library/" + model + "/latest";
}

std::string OllamaStore::v2_tag_path(const std::string& model) {
  return "manifests-v2/ollama.com/library/" + model + "/latest";
}

std::string OllamaStore::layer(std::string_view bytes, const std::string& role) {
  return fmt::format(
      R"({{"mediaType":"application/vnd.ollama.image.{}","digest":"sha256:{}","size":{}}})", role,
      reference_digest(bytes).hex, bytes.size());
}

std::string OllamaStore::manifest(const std::vector<std::string>& contents) {
  std::vector<std::string> layers;
  layers.reserve(contents.size());
  for (const std::string& bytes : contents) {
    layers.push_back(layer(bytes));
  }
  return R"({"schemaVersion":2,"layers":[)" + join(layers, ",") + "]}";
}

void OllamaStore::add_blob(std::string_view bytes) const {
  write(blob_path(bytes), bytes);
}

void OllamaStore::add_model(const std::string& model,
                            const std::vector<std::string>& contents) const {
  for (const std::string& bytes : contents) {
    add_blob(bytes);
  }
  write(tag_path(model), manifest(contents));
}

Inventory OllamaStore::inventory() const {
  return inventory_of(path());
}

stores::Store OllamaStore::as_store() const {
  return store_at(path());
}

stores::Store store_at(const std::string& path, const std::string& kind) {
  return stores::find_stores({{path}, kind}).at(0);
}

Inventory inventory_of(const std::string& path, const std::string& kind) {
  return store_at(path, kind).read({});
}

}  // namespace blobcheck::test
