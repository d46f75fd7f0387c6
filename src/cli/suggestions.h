#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <vector>

// What a user may have meant by a word that blobcheck does not know.
namespace blobcheck::cli {

// The subcommand of `parent` that is a slip of the hand away from the word.
std::optional<std::string> similar_command(const CLI::App& parent, const std::string& word);

// "; did you mean --quick?" for the first unknown option among the words, or nothing. `program`
// has been parsed as far as it could be.
std::string hint_on_options(const CLI::App& program, const std::vector<std::string>& words);

}  // namespace blobcheck::cli
