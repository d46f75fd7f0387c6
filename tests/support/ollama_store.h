#pragma once

#include <string>
#include <vector>

#include "stores/store.h"
#include "support/scratch.h"

namespace blobcheck::test {

// A scratch Ollama store, empty at first. Its models are named as "m:latest" is shown.
class OllamaStore : public Scratch {
 public:
  OllamaStore();

  // Where these bytes belong.
  static std::string blob_path(std::string_view bytes);
  static std::string tag_path(const std::string& model);
  static std::string v2_tag_path(const std::string& model);
  // The JSON entry that names these bytes.
  static std::string layer(std::string_view bytes, const std::string& role = "model");
  static std::string manifest(const std::vector<std::string>& contents);

  void add_blob(std::string_view bytes) const;
  // The blobs, and a manifest under manifests/ that names them.
  void add_model(const std::string& model, const std::vector<std::string>& contents) const;

  [[nodiscard]] Inventory inventory() const;
  [[nodiscard]] stores::Store as_store() const;
};

// Of whatever store the product finds there.
stores::Store store_at(const std::string& path, const std::string& kind = {});
Inventory inventory_of(const std::string& path, const std::string& kind = {});

}  // namespace blobcheck::test
