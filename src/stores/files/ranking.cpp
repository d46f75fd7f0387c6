#include "stores/files/ranking.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/shell.h"

namespace blobcheck::stores::files {
namespace {

enum class DigestRank : std::uint8_t { list, sidecar, sealed };

DigestRank rank_of_digest(Builder& builder, const StorePath& path, const ListedFile& file) {
  if (file.source == PlainFile::Source::sidecar) {
    return DigestRank::sidecar;
  }
  const bool is_sealed = file.list_in(builder).filename() == std::string(kListName) &&
                         file.plain_file(builder, path).is_sealed;
  return is_sealed ? DigestRank::sealed : DigestRank::list;
}

// Only SHA-256 has checkpoints and parallel reads.
bool is_better_algorithm(Algorithm one, Algorithm other) {
  constexpr std::array kBestFirst{Algorithm::sha256, Algorithm::sha512, Algorithm::sha1,
                                  Algorithm::md5};
  return std::ranges::find(kBestFirst, one) < std::ranges::find(kBestFirst, other);
}

void note_outranked_line(Builder& builder, ListedFiles& listed, const StorePath& path,
                         const ListedFile& sealed, const ListedFile& published) {
  const Path list = sealed.list_in(builder);
  builder.note(
      FindingKind::not_checked, sealed.list.value_or(path),
      fmt::format("the digest that `blobcheck seal` took of {} was not used, because {} "
                  "has another. To drop it from {}, run {}",
                  path, published.list_in(builder), list,
                  shell_line({"blobcheck", "seal", list.parent_path().string(), "--update"})));
  if (sealed.list == StorePath(kListName)) {
    listed.outranked.push_back(path);
  }
}

}  // namespace

bool offer_digest(Builder& builder, ListedFiles& listed, const StorePath& path,
                  ListedFile offered) {
  const auto place = listed.files.lower_bound(path);
  if (place == listed.files.end() || place->first != path) {
    listed.files.emplace_hint(place, path, std::move(offered));
    return true;
  }
  ListedFile& kept = place->second;
  const bool disagree =
      kept.digest.algorithm == offered.digest.algorithm && kept.digest != offered.digest;
  if (disagree && kept.list_in(builder) == offered.list_in(builder)) {
    return false;
  }
  const DigestRank old_rank = rank_of_digest(builder, path, kept);
  const DigestRank new_rank = rank_of_digest(builder, path, offered);
  if (new_rank < old_rank || (new_rank == old_rank && is_better_algorithm(offered.digest.algorithm,
                                                                          kept.digest.algorithm))) {
    std::swap(kept, offered);
  }
  if (kept.digest == offered.digest && offered.source == PlainFile::Source::sidecar) {
    kept.provenance = offered.provenance;
    kept.tensor_data_hash = offered.tensor_data_hash;
  }
  if (new_rank == old_rank) {
    return !disagree;
  }
  if (disagree && std::max(old_rank, new_rank) == DigestRank::sealed) {
    note_outranked_line(builder, listed, path, offered, kept);
  }
  return true;
}

}  // namespace blobcheck::stores::files
