#include "stores/pieces.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <tuple>

#include "base/shell.h"
#include "base/units.h"
#include "stores/model_files.h"

namespace blobcheck::stores {
namespace {

constexpr std::uint64_t kLetters = 26;
constexpr std::uint64_t kMostPieces = 999;

// How the pieces of one file are named: the joined name, a mark, a counter and a tail.
struct PieceScheme {
  std::string joined;
  std::string mark;
  std::string tail;
  std::size_t width = 0;  // Of the counter.
  bool has_letters = false;
  std::uint64_t count = 0;  // 0 if the names do not say.

  [[nodiscard]] std::string name_of(std::uint64_t number) const {
    std::string counter = fmt::format("{:0{}}", number, width);
    if (has_letters) {
      counter.clear();
      for (std::uint64_t rest = number - 1; counter.size() < width; rest /= kLetters) {
        counter.insert(counter.begin(), static_cast<char>('a' + rest % kLetters));
      }
    }
    return joined + mark + counter + tail;
  }
};

struct PieceName {
  PieceScheme scheme;
  std::uint64_t number = 0;  // "a" and "aa" are 1.
};

std::optional<std::uint64_t> number_in_letters(std::string_view letters) {
  std::uint64_t number = 0;
  for (const char letter : letters) {
    if (letter < 'a' || letter > 'z') {
      return std::nullopt;
    }
    number = number * kLetters + static_cast<std::uint64_t>(letter - 'a');
  }
  return letters.empty() || letters.size() > 2 ? std::nullopt : std::optional(number + 1);
}

std::optional<PieceName> piece_after(std::string_view mark, std::string_view name) {
  const std::size_t at = name.rfind(mark);
  if (at == std::string_view::npos) {
    return std::nullopt;
  }
  std::string_view counter = name.substr(at + mark.size());
  PieceScheme scheme;
  std::optional<std::uint64_t> number;
  if (mark.ends_with('-')) {
    scheme.has_letters = true;
    number = number_in_letters(counter);
  } else if (mark == ".") {
    number = counter.size() == 3 ? parse_count(counter) : std::nullopt;
  } else if (const std::size_t of = counter.find("of"); of != std::string_view::npos) {
    scheme.tail = counter.substr(of);
    scheme.count = parse_count(counter.substr(of + 2)).value_or(0);
    counter = counter.substr(0, of);
    number = parse_count(counter);
    if (number == 0U || number > scheme.count || scheme.count > kMostPieces) {
      return std::nullopt;
    }
  }
  if (!number || !format_promised_by(name.substr(0, at))) {
    return std::nullopt;
  }
  scheme.joined = name.substr(0, at);
  scheme.mark = mark;
  // Of "part10of12" it is only known from the other pieces whether they are padded.
  scheme.width = scheme.count > 0 && !counter.starts_with('0') ? 1 : counter.size();
  return PieceName{std::move(scheme), *number};
}

std::optional<PieceName> parse_piece(std::string_view name) {
  constexpr std::array<std::string_view, 4> kMarks{".part", "-split-", ".part-", "."};
  for (const std::string_view mark : kMarks) {
    if (auto piece = piece_after(mark, name)) {
      return piece;
    }
  }
  return std::nullopt;
}

struct PieceGroup {
  PieceScheme scheme;
  std::map<std::uint64_t, StorePath> pieces;
};

// Backups and the saves of a training run are numbered too, and each of those is a whole model.
bool are_numbered_copies(const Builder& builder, const PieceGroup& group) {
  const auto& [first_number, first] = *group.pieces.begin();
  if (group.scheme.mark != ".") {
    return false;
  }
  return group.pieces.size() < 2 || first_number > 2 ||
         begins_as_model_file(builder, std::prev(group.pieces.end())->second) ||
         (first_number < 2 && !is_named_as_weights(group.scheme.joined) &&
          !begins_as_model_file(builder, first));
}

FileSet set_of_pieces(const StorePath& directory, const PieceGroup& group) {
  FileSet set{.name = directory / group.scheme.joined};
  const std::uint64_t first = std::min<std::uint64_t>(group.pieces.begin()->first, 1);
  const std::uint64_t last = group.scheme.count > 0
                                 ? group.scheme.count
                                 : std::max(group.pieces.rbegin()->first, first + 1);
  for (std::uint64_t number = first; number <= last; ++number) {
    if (const auto piece = group.pieces.find(number); piece != group.pieces.end()) {
      set.present.push_back(piece->second);
    } else {
      set.absent.push_back(directory / group.scheme.name_of(number));
    }
  }
  return set;
}

}  // namespace

std::optional<std::string> joined_name_of(std::string_view file_name) {
  auto piece = parse_piece(file_name);
  return piece ? std::optional(std::move(piece->scheme.joined)) : std::nullopt;
}

std::vector<FileSet> find_pieces(const Builder& builder, const KnownFiles& files) {
  std::map<std::tuple<StorePath, std::string, std::uint64_t>, PieceGroup> groups;
  for (const auto& [path, digest] : files) {
    if (const auto piece = parse_piece(path.split_at_name().second)) {
      const PieceScheme& scheme = piece->scheme;
      PieceGroup& group =
          groups
              .try_emplace({path.parent() / scheme.joined, scheme.mark, scheme.count},
                           PieceGroup{scheme})
              .first->second;
      group.pieces.emplace(piece->number, path);
    }
  }
  std::vector<FileSet> sets;
  for (const auto& [key, group] : groups) {
    if (!are_numbered_copies(builder, group)) {
      sets.push_back(set_of_pieces(std::get<StorePath>(key).parent(), group));
    }
  }
  return sets;
}

std::string line_to_join(const Builder& builder, const FileSet& pieces) {
  std::vector<std::string> paths;
  paths.reserve(pieces.present.size());
  for (const StorePath& piece : pieces.present) {
    paths.push_back(builder.path_to(piece).string());
  }
  return line_to_concatenate(paths, builder.path_to(pieces.name).string());
}

bool is_partly_joined(const Builder& builder, const FileSet& pieces) {
  const auto joined = platform::info_if_known(builder.path_to(pieces.name));
  if (!joined || !pieces.absent.empty()) {
    return false;
  }
  std::uint64_t total = 0;
  for (const StorePath& piece : pieces.present) {
    const auto info = platform::info_if_known(builder.path_to(piece));
    if (!info || info->is_same_file(*joined)) {
      return false;
    }
    total += info->size();
  }
  return joined->size() < total;
}

}  // namespace blobcheck::stores
