#pragma once

#include <string>
#include <vector>

#include "domain/finding.h"
#include "domain/message.h"

// The sentences for what the program has to say. Nothing here is escaped yet.
namespace blobcheck::report {

std::string words_for(const Message& message);
std::string words_for(const std::vector<Action>& actions);
// "a directory", "a pipe".
std::string words_for(FileType type);

// One for each file of domain/messages/, in a file of the same name. Nothing for another topic.
std::optional<std::string> words_about_files(const Message& message);
std::optional<std::string> words_about_network(const Message& message);
std::optional<std::string> words_about_stores(const Message& message);
std::optional<std::string> words_about_state(const Message& message);
std::optional<std::string> words_about_blobs(const Message& message);
std::optional<std::string> words_about_formats(const Message& message);
std::optional<std::string> words_about_repair(const Message& message);
std::optional<std::string> words_about_calls(const Message& message);
std::optional<std::string> words_about_models(const Message& message);
std::optional<std::string> words_about_healing(const Message& message);
std::optional<std::string> words_about_sealing(const Message& message);
std::optional<std::string> words_about_watching(const Message& message);

}  // namespace blobcheck::report
