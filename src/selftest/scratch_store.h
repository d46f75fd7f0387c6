#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "domain/digest.h"
#include "platform/directory.h"

namespace blobcheck::selftest {

// An intact Ollama store of one model, for the selftest to break.
class ScratchStore {
 public:
  // Makes it, under `name` in `parent`.
  ScratchStore(const platform::Directory& parent, const std::string& name,
               std::uint64_t weights_size);

  [[nodiscard]] const Path& path() const { return root_.path(); }
  [[nodiscard]] const platform::Directory& root() const { return root_; }
  [[nodiscard]] const platform::Directory& blobs() const { return blobs_; }
  [[nodiscard]] std::uint64_t blob_count() const { return blob_count_; }
  [[nodiscard]] const std::string& weights_name() const { return weights_name_; }
  [[nodiscard]] const std::string& weights() const { return weights_; }
  [[nodiscard]] const std::string& manifest() const { return manifest_; }

  // Returns the file's name.
  std::string add_blob(const std::string& bytes);
  // These two write in place.
  void overwrite_weights(std::uint64_t offset, std::string_view bytes) const;
  void resize_weights(std::uint64_t size) const;
  void flip_bit(std::uint64_t offset) const;
  void write_manifest(std::string_view bytes) const;

 private:
  platform::Directory root_;
  platform::Directory blobs_;
  platform::Directory tags_;
  std::uint64_t blob_count_ = 0;
  std::string weights_;
  std::string weights_name_;
  std::string manifest_;
};

}  // namespace blobcheck::selftest
