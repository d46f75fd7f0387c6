#include "selftest/scratch_store.h"

#include <fmt/core.h>

#include "base/text.h"
#include "hash/hasher.h"

namespace blobcheck::selftest {
namespace {

constexpr platform::Durability kCached = platform::Durability::cached;

// Never zero, and with no short period.
std::string patterned_bytes(std::uint64_t size) {
  std::string bytes(size, '\0');
  std::uint64_t state = size;
  for (char& byte : bytes) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    byte = static_cast<char>((state >> 56U) | 2U);
  }
  return bytes;
}

platform::Directory make_tag_directory(const platform::Directory& root) {
  return root.make_child("manifests", kCached)
      .make_child("localhost", kCached)
      .make_child("selftest", kCached)
      .make_child("model", kCached);
}

}  // namespace

ScratchStore::ScratchStore(const platform::Directory& parent, const std::string& name,
                           std::uint64_t weights_size)
    : root_(parent.make_child(name, kCached)),
      blobs_(root_.make_child("blobs", kCached)),
      tags_(make_tag_directory(root_)),
      weights_(patterned_bytes(weights_size)) {
  std::vector<std::string> layers;
  const auto add_layer = [&](const std::string& bytes) {
    std::string file = add_blob(bytes);
    layers.push_back(fmt::format(
        R"({{"mediaType":"application/vnd.ollama.image.model","digest":"sha256:{}","size":{}}})",
        file.substr(7), bytes.size()));
    return file;
  };
  weights_name_ = add_layer(weights_);
  // Enough to fill every lane, with lengths on both sides of where the padding takes a new block.
  for (const std::uint64_t size :
       {0U, 55U, 56U, 64U, 20023U, 20024U, 20032U, 30001U, 30002U, 30003U, 40001U}) {
    add_layer(patterned_bytes(size));
  }
  manifest_ = fmt::format(R"({{"schemaVersion":2,"layers":[{}]}})", join(layers, ","));
  write_manifest(manifest_);
}

std::string ScratchStore::add_blob(const std::string& bytes) {
  // EVP does its own padding, so the name owes nothing to the code under test.
  hash::Hasher hasher(Algorithm::sha256, bytes.size());
  hasher.update(std::as_bytes(std::span(bytes)));
  std::string name = hasher.finish().file_name();
  blobs_.publish(name, bytes, kCached);
  ++blob_count_;
  return name;
}

void ScratchStore::overwrite_weights(std::uint64_t offset, std::string_view bytes) const {
  blobs_.open_to_update(weights_name_).value().write(std::as_bytes(std::span(bytes)), offset);
}

void ScratchStore::resize_weights(std::uint64_t size) const {
  blobs_.open_to_update(weights_name_).value().resize(size);
}

void ScratchStore::flip_bit(std::uint64_t offset) const {
  overwrite_weights(offset, std::string(1, static_cast<char>(weights_.at(offset) ^ 1)));
}

void ScratchStore::write_manifest(std::string_view bytes) const {
  tags_.publish("latest", bytes, kCached);
}

}  // namespace blobcheck::selftest
