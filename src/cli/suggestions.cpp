#include "cli/suggestions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace blobcheck::cli {
namespace {

// Whether at most `slips` letters are wrong, missing, added, or swapped with their neighbours.
bool is_within(std::string_view typed, std::string_view word, int slips) {
  const auto [a, b] = std::mismatch(typed.begin(), typed.end(), word.begin(), word.end());
  typed = {a, typed.end()};
  word = {b, word.end()};
  if (typed.empty() || word.empty()) {
    return std::ssize(typed) + std::ssize(word) <= slips;
  }
  const auto after = [&](std::size_t of_typed, std::size_t of_word) {
    return is_within(typed.substr(of_typed), word.substr(of_word), slips - 1);
  };
  const bool is_swap =
      typed.size() > 1 && word.size() > 1 && typed[0] == word[1] && typed[1] == word[0];
  return slips > 0 && (after(1, 1) || after(0, 1) || after(1, 0) || (is_swap && after(2, 2)));
}

std::optional<std::string> most_similar(const std::string& typed,
                                        const std::vector<std::string>& words) {
  const int most_slips = typed.size() < 6 ? 1 : 2;
  for (int slips = 0; slips <= most_slips; ++slips) {
    for (const std::string& word : words) {
      if (is_within(lower_case(typed), word, slips)) {
        return word;
      }
    }
  }
  return std::nullopt;
}

std::string hint_on_option(const CLI::App& program, const CLI::App& command,
                           const std::string& option) {
  const std::string name = option.substr(std::min(option.find_first_not_of('-'), option.size()));
  for (const CLI::App* const other : program.get_subcommands({})) {
    if (other->get_name() == name || other->get_option_no_throw(option) != nullptr) {
      return fmt::format("; did you mean blobcheck {}{}?", other->get_name(),
                         other->get_name() == name ? "" : ' ' + option);
    }
  }
  std::vector<std::string> names;
  for (const CLI::Option* const known : command.get_options()) {
    names.insert(names.end(), known->get_lnames().begin(), known->get_lnames().end());
  }
  const auto similar = most_similar(name, names);
  return similar ? fmt::format("; did you mean --{}?", *similar) : "";
}

}  // namespace

std::optional<std::string> similar_command(const CLI::App& parent, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::App* const command : parent.get_subcommands({})) {
    names.push_back(command->get_name());
  }
  return most_similar(word, names);
}

std::string hint_on_options(const CLI::App& program, const std::vector<std::string>& words) {
  const CLI::App* command = &program;
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
  }
  for (const std::string& word : words) {
    const std::string option = word.substr(0, word.find('='));
    if (option.size() > 2 && option.starts_with('-') &&
        command->get_option_no_throw(option) == nullptr) {
      return hint_on_option(program, *command, option);
    }
  }
  return {};
}

}  // namespace blobcheck::cli
