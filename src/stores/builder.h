#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "platform/error.h"
#include "platform/folder.h"
#include "domain/inventory.h"

namespace blobcheck::stores {

// What every store reader needs to fill an Inventory. Paths are relative to the store. Whatever
// cannot be read becomes a finding, so nothing here throws.
class Builder {
 public:
  Builder(std::string root, std::string kind);

  Inventory& inventory() { return inventory_; }
  [[nodiscard]] std::string path_to(std::string_view relative) const;

  // Without blobcheck's own folder, and empty for an absent one.
  std::vector<platform::Entry> list(const std::string& folder, const std::string& model = {});
  // Visits all but the folders below `folder`, at any depth. No link is followed.
  void walk(const std::string& folder, const std::string& model,
            const std::function<void(const std::string& path, const platform::Entry& entry)>& visit);
  // Whether the entry of `folder` is a folder, or a link to one.
  [[nodiscard]] bool is_folder(const std::string& folder, const platform::Entry& entry) const;
  // Follows links. Nothing if it is absent or cannot be looked at.
  std::optional<platform::FileInfo> look_at(const std::string& path, const std::string& model);
  // A file of metadata. Nothing if it is absent or got a finding.
  std::optional<std::string> read_metadata(const std::string& path, const std::string& model);
  // The bytes of a manifest that is itself a blob, if they match its digest. If they do not, the
  // check of that blob will say why.
  std::optional<std::string> read_manifest_blob(const std::string& path, const std::string& model);

  void reserve_blobs(std::size_t count);
  // Finds or adds. The reference lasts until the next blob is added.
  Blob& blob(const std::string& path, const Digest& digest);
  Blob* find_blob(const std::string& path);
  std::size_t add_referrer(Referrer referrer);
  void add_model(const std::string& name);

  // `model` may be empty.
  Finding& note(FindingKind kind, std::string path, std::string message,
                const std::string& model = {});
  void note_stray(std::string path);
  Finding& note_partial(std::string path);
  // Does nothing unless the path is a link to a place outside the store.
  void note_if_it_leads_out(const std::string& path);
  // Both of these leave some uses unknown.
  void note_invalid(std::string path, std::string message, const std::string& model);
  void note_unreadable(const std::string& path, const platform::Error& error, const std::string& model);

  // `has_manifests` says whether this kind of store tells which blobs are in use.
  Inventory finish(bool has_manifests) &&;

 private:
  Inventory inventory_;
  std::unordered_map<std::string, std::size_t> blob_at_;
  std::unordered_map<std::string, std::size_t> model_named_;
  bool missed_some_uses_ = false;
};

}  // namespace blobcheck::stores
