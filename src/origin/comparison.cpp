// A wrong digest alone does not say whether a file is corrupt or is somebody's work. To replace the
// second is the worst fault, so `damaged` needs positive evidence, and all else is `differs`.
#include "origin/comparison.h"

#include <algorithm>

#include "base/text.h"
#include "formats/cursor.h"
#include "formats/placeholders.h"
#include "verify/bounded_reader.h"
#include "verify/partial_digest.h"

namespace blobcheck::origin {
namespace {

using Versions = std::span<const hubs::PublishedFile>;

constexpr std::size_t kMostComparedVersions = 4;
constexpr std::uint64_t kLargestFetchedHeader = 64 * kMiB;

bool have_same_tensors(const TensorLayout& ours, const TensorLayout& theirs) {
  return ours.names == theirs.names &&
         std::ranges::equal(ours.tensors, theirs.tensors, [](const Tensor& a, const Tensor& b) {
           return std::tie(a.begin, a.end, a.type, a.row_bytes, a.encoding.type) ==
                  std::tie(b.begin, b.end, b.type, b.row_bytes, b.encoding.type);
         });
}

class Comparison {
 public:
  Comparison(const LocalFile& file, const Path& path, Lookups& lookups,
             const engine::Context& context)
      : file_(file),
        seen_(file.seen.value()),
        lookups_(lookups),
        stop_(context.stop),
        reader_(path, false, context),
        bytes_(reader_.bytes(seen_.info.size())),
        head_(formats::bytes_at(bytes_, 0, kKiB)) {
    if (!reader_.info().is_unchanged(seen_.info)) {
      throw engine::FileChanged();
    }
    if (file.is_model()) {
      formats::examine(bytes_, *file.format, {}, &layout_);
    }
    if (seen_.content) {
      faults_ = seen_.content->faults.all_ranges();
    }
  }

  Identity with(Versions versions, bool is_named) {
    if (holds_nobodys_work()) {
      return is_named ? Identity{Result::damaged, likeliest_for_placeholder(versions)}
                      : differs(versions.front());
    }
    std::optional<std::pair<std::pair<int, bool>, hubs::PublishedFile>> best;
    for (hubs::PublishedFile version : closest_in_size(versions)) {
      const PublishedBytes theirs = lookups_.bytes_of(version);
      version.size = theirs.size;
      version.has_exact_size = true;
      if (auto identity = as_edited(version, theirs)) {
        return *identity;
      }
      if (!may_be_damaged_copy(theirs)) {
        continue;
      }
      const Likeness likeness = compare_samples(bytes_, layout_.tensors, faults_, theirs);
      const std::pair score(-likeness.differing, likeness.has_same_start);
      if (likeness.suggests_damage() && (!best || score > best->first)) {
        best.emplace(score, version);
      }
    }
    return best ? Identity{Result::damaged, best->second} : differs(versions.front());
  }

 private:
  [[nodiscard]] bool has_valid_structure() const {
    return file_.is_model() && seen_.structure.shape == formats::Structure::Shape::intact;
  }

  // Up to `end`.
  [[nodiscard]] bool any_piece(std::uint64_t end, bool (*test)(std::string_view)) const {
    for (std::uint64_t at = 0; at < std::min(end, bytes_.size); at += kMiB) {
      if (test(formats::bytes_at(bytes_, at, kMiB))) {
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] bool holds_nobodys_work() const {
    if (formats::as_lfs_pointer(head_) || !any_piece(bytes_.size, [](std::string_view piece) {
          return !formats::is_all_zeros(piece);
        })) {
      return true;
    }
    if (file_.is_model()) {
      return formats::is_text(head_) && !seen_.structure.fault.empty();
    }
    return file_.format == ModelFormat::companion && !seen_.structure.fault.empty() &&
           formats::is_web_page(head_);
  }

  [[nodiscard]] const hubs::PublishedFile& likeliest_for_placeholder(Versions versions) const {
    const auto fits = std::ranges::find_if(versions, [&](const hubs::PublishedFile& version) {
      return version.size == bytes_.size || head_.find(version.digest.hex) != std::string::npos;
    });
    return fits == versions.end() ? versions.front() : *fits;
  }

  [[nodiscard]] hubs::PublishedFiles closest_in_size(Versions versions) const {
    const std::uint64_t size = seen_.structure.declared_size.value_or(bytes_.size);
    hubs::PublishedFiles closest(versions.begin(), versions.end());
    std::ranges::stable_sort(closest, {}, [&](const hubs::PublishedFile& version) {
      return std::max(size, version.size) - std::min(size, version.size);
    });
    closest.resize(std::min(closest.size(), kMostComparedVersions));
    return closest;
  }

  [[nodiscard]] static Identity differs(const hubs::PublishedFile& version) {
    return {
        Result::differs, version,
        fmt::format("it is not {} of {}, nor a damaged copy of any version that was found. It may "
                    "be a fine-tune, a conversion, an edit or an upload that was withdrawn",
                    version.name, describe(version.where))};
  }

  // The published header before our tensor data gives the published digest.
  std::optional<Identity> as_edited(const hubs::PublishedFile& version,
                                    const PublishedBytes& theirs) {
    if (!has_valid_structure() || !faults_.empty() || layout_.tensors.empty() ||
        (file_.format != ModelFormat::safetensors && !head_.starts_with("GGUF"))) {
      return std::nullopt;
    }
    const ByteRange data{layout_.tensors.front().begin,
                         bytes_.size - layout_.tensors.front().begin};
    const std::uint64_t tail = std::min(data.length, 4 * kKiB);
    if (theirs.size <= data.length || theirs.size - data.length > kLargestFetchedHeader ||
        theirs.fetch({{theirs.size - tail, tail}}).at(0) !=
            formats::bytes_at(bytes_, bytes_.size - tail, tail)) {
      return std::nullopt;
    }
    const std::string header = theirs.fetch({{0, theirs.size - data.length}}).at(0);
    if (header == formats::bytes_at(bytes_, 0, data.offset) ||
        verify::sha256_of(header, reader_, data.offset, stop_) != version.digest) {
      return std::nullopt;
    }
    if (header.size() == data.offset && !lists_our_tensors(header)) {
      return std::nullopt;
    }
    // A GGUF's metadata has the tokenizer and the model's sizes, in which one wrong bit matters.
    if (header.size() == data.offset && head_.starts_with("GGUF")) {
      return Identity{
          Result::differs, version,
          fmt::format("its weights are those of {}, but its metadata is not. If you did "
                      "not edit it, it is corrupt: download it again",
                      describe(version.where))};
    }
    return edited(version);
  }

  [[nodiscard]] bool lists_our_tensors(std::string header) const {
    const auto read = [&](std::span<std::byte> buffer, std::uint64_t offset) {
      header.resize(std::max<std::uint64_t>(header.size(), offset + buffer.size()));
      formats::bytes_in(std::as_bytes(std::span(header))).read(buffer, offset);
    };
    TensorLayout theirs;
    formats::examine({bytes_.size, read}, *file_.format, {}, &theirs);
    return have_same_tensors(layout_, theirs);
  }

  [[nodiscard]] bool may_be_damaged_copy(const PublishedBytes& theirs) const {
    if (has_valid_structure()) {
      return bytes_.size == theirs.size;
    }
    // One changed letter of a configuration may be an edit, so text must have been cut or zeroed.
    const auto has_zero = [](std::string_view piece) { return piece.find('\0') < piece.size(); };
    if (file_.is_model() || !formats::is_text(head_.substr(0, head_.find('\0'))) ||
        (bytes_.size == theirs.size && any_piece(kLargestFetchedHeader, has_zero))) {
      return true;
    }
    if (bytes_.size >= theirs.size || bytes_.size > kLargestFetchedHeader) {
      return false;
    }
    const std::string text = theirs.fetch({{0, std::min(theirs.size, bytes_.size + kKiB)}}).at(0);
    return text.starts_with(formats::bytes_at(bytes_, 0, bytes_.size)) &&
           !trimmed(std::string_view(text).substr(bytes_.size)).empty();
  }

  const LocalFile& file_;
  const verify::Examination& seen_;
  Lookups& lookups_;
  const StopCondition& stop_;
  verify::BoundedReader reader_;
  const formats::Bytes bytes_;
  const std::string head_;
  TensorLayout layout_;
  Ranges faults_;
};

}  // namespace

Identity edited(const hubs::PublishedFile& version) {
  return {
      Result::edited, version,
      fmt::format("it has the weights of {}, under a header that was edited, as model managers do",
                  describe(version.where))};
}

Identity compare_with(Versions versions, bool is_named, const LocalFile& file, const Path& path,
                      Lookups& lookups, const engine::Context& context) {
  return Comparison(file, path, lookups, context).with(versions, is_named);
}

}  // namespace blobcheck::origin
