#include <algorithm>

#include "base/store_path.h"
#include "base/text.h"
#include "fuzz/targets.h"
#include "stores/files/checksum_list.h"
#include "stores/files/sidecars/git_index.h"
#include "stores/files/sidecars/readers.h"
#include "stores/huggingface/tree.h"
#include "stores/manifest.h"
#include "stores/metadata.h"
#include "stores/ollama/names.h"
#include "stores/origins/clues.h"
#include "stores/sets.h"

namespace blobcheck::fuzz {
namespace {

// Lists every digest and size below `parent`.
std::string checked_outline(const stores::Descriptor& parent, int depth) {
  require(depth <= stores::kMaxJsonDepth, "descriptors nest no deeper than the limit");
  require(parent.config.size() <= 1, "there is at most one config");
  std::string outline;
  for (const auto* const list : {&parent.config, &parent.layers, &parent.manifests}) {
    for (const stores::Descriptor& entry : *list) {
      require(entry.digest || !entry.foreign_digest.empty() || list == &parent.manifests,
              "every layer and config names a blob");
      require(!entry.digest || entry.foreign_digest.empty(), "no digest is both ours and foreign");
      require(!entry.digest || Digest::parse(entry.digest->text()) == entry.digest,
              "a digest is well formed");
      require(entry.foreign_digest.find('/') == std::string::npos, "no digest can be a path");
      outline += entry.digest ? entry.digest->text() : entry.foreign_digest;
      outline += std::to_string(entry.size.value_or(-1)) + checked_outline(entry, depth + 1);
    }
    outline += ';';
  }
  return outline;
}

template <typename Parse>
bool is_refused(const Parse& parse, std::string bytes) {
  try {
    parse(std::move(bytes));
    return false;
  } catch (const stores::InvalidMetadata& error) {
    require(!error.message().empty(), "a refusal has a cause");
    return true;
  }
}

}  // namespace

bool manifest(std::string_view input) {
  const std::string bytes(input);
  if (is_refused(stores::parse_manifest, bytes)) {
    return false;
  }
  const stores::Manifest longer = stores::parse_manifest(bytes + "x");
  require(longer.has_trailing_bytes, "bytes after the object are noticed");
  require(checked_outline(stores::parse_manifest(bytes), 0) == checked_outline(longer, 0),
          "bytes after the object change no entry");
  std::string object = stores::first_json_object(bytes).object;
  require(is_refused(stores::parse_manifest, object.substr(0, object.size() - 1)),
          "a manifest that is cut short is refused");
  object[object.size() / 2] = '\0';
  require(is_refused(stores::parse_manifest, object), "a manifest with a zeroed byte is refused");
  return true;
}

bool tree(std::string_view input) {
  using stores::huggingface::parse_tree;
  const std::string bytes(input);
  if (is_refused(parse_tree, bytes)) {
    return false;
  }
  for (const auto& [path, entry] : parse_tree(bytes).value_or(stores::huggingface::Tree())) {
    require(('/' + path + '/').find("/../") == std::string::npos && !path.starts_with('/'),
            "no file is outside its revision");
    require(!entry.digest || Digest::parse(entry.digest->text()) == entry.digest,
            "a digest is well formed");
  }
  require(is_refused(parse_tree, bytes + "x"), "bytes after the object are refused");
  return true;
}

bool checksum_list(std::string_view input) {
  using stores::files::parse_checksum_list;
  const auto typed = stores::files::parse_typed_digest(input);
  require(!typed || lower_case(input).find(typed->hex) != std::string::npos,
          "a typed digest stands in its text");
  if (is_refused([](const std::string& bytes) { return parse_checksum_list(bytes); },
                 std::string(input))) {
    return false;
  }
  const stores::files::ChecksumList list = parse_checksum_list(input);
  std::uint64_t end = 0;
  for (const stores::files::ListLine& line : list.lines) {
    require(line.extent.offset >= end && line.extent.end() <= input.size(),
            "lines lie apart, and in the list");
    end = line.extent.end();
    require(
        lower_case(input.substr(line.extent.offset, line.extent.length)).find(line.digest.hex) !=
            std::string::npos,
        "a digest stands in its line");
    if (const auto file = stores::path_below(line.name)) {
      require(('/' + file->text() + '/').find("/../") == std::string::npos, "no name leads up");
      const auto again = parse_checksum_list(stores::files::checksum_line(line.digest, *file));
      require(!again.fault && again.lines.size() == 1 && again.lines[0].digest == line.digest &&
                  stores::path_below(again.lines[0].name) == file,
              "a line that is written reads back");
    }
  }
  return !list.fault;
}

bool sidecar(std::string_view input) {
  namespace sidecars = stores::files::sidecars;
  std::vector<Digest> digests;
  for (const auto read : {sidecars::read_civitai_helper, sidecars::read_lora_manager,
                          sidecars::read_stability_matrix, sidecars::read_jan}) {
    try {
      if (const auto published = read(input, {"m.gguf", 2048})) {
        digests.push_back(published->digest);
        require(published->tensor_data_hash.empty() || published->tensor_data_hash.size() >= 12,
                "a short hash vouches for nothing");
      }
    } catch (const stores::InvalidMetadata&) {
      // It may be another downloader's.
    }
  }
  if (!is_refused([](const std::string& bytes) { return sidecars::parse_lm_studio_jobs(bytes); },
                  std::string(input))) {
    for (const sidecars::DownloadTask& task : sidecars::parse_lm_studio_jobs(input)) {
      if (task.digest) {
        digests.push_back(*task.digest);
      }
    }
  }
  for (const Digest& found : digests) {
    require(Digest::from_hex(Algorithm::sha256, found.hex) == found, "a sidecar gives a SHA-256");
  }
  return !digests.empty();
}

// The input is an index less its checksum, which no fuzzer could guess and which may be zeros.
bool git_index(std::string_view input) {
  namespace sidecars = stores::files::sidecars;
  std::size_t entries = 0;
  try {
    sidecars::parse_git_index(
        std::string(input) + std::string(20, '\0'), [&](const sidecars::IndexEntry& entry) {
          require(++entries * 62 < input.size(), "each entry takes bytes of its own");
          require(entry.path.find('\0') == std::string::npos, "a path ends at its zero byte");
        });
  } catch (const stores::InvalidMetadata&) {
    return false;
  }
  return true;
}

bool download_mark(std::string_view input) {
  bool has_url = false;
  for (const auto parse :
       {stores::origins::urls_in_zone_identifier, stores::origins::urls_in_where_froms}) {
    const std::vector<std::string> urls = parse(input);
    require(urls.size() <= 8, "a mark has few URLs");
    for (const std::string& url : urls) {
      require(url.size() < input.size(), "a URL is a part of its mark");
      has_url = true;
    }
  }
  return has_url;
}

bool git_config(std::string_view input) {
  const std::vector<std::string> urls = stores::origins::remotes_in_git_config(input);
  for (const std::string& url : urls) {
    require(url.find_first_of("\n\"") == std::string::npos,
            "a URL has one line, and has lost its quotes");
  }
  return !urls.empty();
}

bool weight_index(std::string_view input) {
  const std::string bytes(input);
  if (is_refused(stores::parse_weight_index, bytes)) {
    return false;
  }
  for (const StorePath& part : stores::parse_weight_index(bytes)) {
    require(!part.is_top() && StorePath::parse(part.text()) == part,
            "no part is outside its directory");
  }
  require(is_refused(stores::parse_weight_index, bytes.substr(0, bytes.rfind('}'))),
          "an index that is cut short is refused");
  return true;
}

bool model_name(std::string_view input) {
  using stores::ollama::ModelName;
  using stores::ollama::NamePart;
  const ModelName name = ModelName::parse(input);
  require(ModelName::parse(lower_case(input)).key() == name.key(), "letter case changes no key");
  if (!is_valid(NamePart::host, name.host) || !is_valid(NamePart::name_space, name.name_space) ||
      !is_valid(NamePart::model, name.model) || !is_valid(NamePart::tag, name.tag)) {
    return false;
  }
  require(ModelName::parse(name.shown()).key() == name.key(), "a name can be typed as it is shown");
  require(StorePath::parse(name.key()) && split(name.key(), '/').size() == 4,
          "a valid name is a path of four plain parts");
  require(!name.shown().starts_with('-'), "a valid name cannot pass for an option");
  return true;
}

bool digest(std::string_view input) {
  const auto parsed = Digest::parse(input);
  const auto named = stores::ollama::digest_of_blob_name(input);
  require(!parsed || parsed->text() == lower_case(input), "a digest is written as it was read");
  require(!named || named->hex == lower_case(input.substr(7)), "a blob's name gives its digest");
  for (const auto& found : {parsed, named}) {
    require(!found || found->hex.find_first_not_of("0123456789abcdef") == std::string::npos,
            "a digest has only hex digits");
    require(!found || Digest::parse(found->text()) == found, "a digest's text reads back");
  }
  return parsed || named;
}

}  // namespace blobcheck::fuzz
