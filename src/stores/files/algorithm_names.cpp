#include "stores/files/algorithm_names.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "domain/plain_file.h"

namespace blobcheck::stores::files {
namespace {

constexpr std::array kListAlgorithms{Algorithm::sha256, Algorithm::sha512, Algorithm::sha1,
                                     Algorithm::md5};

std::string_view without_ending(std::string_view text, std::string_view ending) {
  return text.substr(0, text.size() - (text.ends_with(ending) ? ending.size() : 0));
}

bool is_foreign_ending(std::string_view ending) {
  constexpr std::array<std::string_view, 10> kEndings{
      "b2", "b3", "blake2", "blake2b", "blake2s", "blake3", "sha3", "sha3-256", "sha224", "sha384"};
  return std::ranges::count(kEndings, ending) > 0;
}

}  // namespace

std::optional<Algorithm> algorithm_called(std::string_view label) {
  std::string name = lower_case(label);
  if (name.starts_with("sha2-")) {
    name.erase(3, 2);
  } else if (name.starts_with("sha-")) {
    name.erase(3, 1);
  }
  for (const Algorithm algorithm : kListAlgorithms) {
    if (name_of(algorithm) == without_ending(name, "sum")) {
      return algorithm;
    }
  }
  return std::nullopt;
}

bool names_foreign_algorithm(std::string_view text) {
  constexpr std::array<std::string_view, 22> kMarks{
      "b2sum",    "b3sum",  "blake",   "sha3-",    "sha3_",     "sha3sum", "sha224",  "sha-224",
      "sha2-224", "sha384", "sha-384", "sha2-384", "512-256",   "512/256", "512_256", "sha512256",
      "xxh",      "sm3",    "ripemd",  "rmd160",   "whirlpool", "keccak"};
  const std::string lower = lower_case(text);
  return std::ranges::any_of(
      kMarks, [&](std::string_view mark) { return lower.find(mark) != std::string::npos; });
}

std::optional<Digest> digest_by_length(std::string_view hex) {
  for (const Algorithm algorithm : kListAlgorithms) {
    if (auto digest = Digest::from_hex(algorithm, hex)) {
      return digest;
    }
  }
  return std::nullopt;
}

std::optional<ListName> list_name_of(std::string_view file_name) {
  if (file_name.starts_with('.')) {
    return std::nullopt;
  }
  const std::string lower = lower_case(file_name);
  const std::string_view base = without_ending(lower, ".txt");
  if (const std::size_t dot = base.rfind('.'); dot != std::string_view::npos) {
    const std::string_view ending =
        without_ending(without_ending(base.substr(dot + 1), "sums"), "sum");
    if (const auto algorithm = algorithm_called(ending); algorithm || is_foreign_ending(ending)) {
      return ListName{file_name.ends_with(".sha256"), !algorithm,
                      std::string(file_name.substr(0, dot)), algorithm};
    }
  }
  const bool is_text = base.size() < lower.size();
  if (base.ends_with("sums") || lower == "checklist.chk" ||
      (is_text && (base == "checksum" || algorithm_called(base)))) {
    return ListName{file_name == kSealedListName, names_foreign_algorithm(base)};
  }
  return std::nullopt;
}

}  // namespace blobcheck::stores::files
