#pragma once

#include <vector>

#include "stores/kind.h"

// Where Ollama keeps its store.
namespace blobcheck::stores::ollama {

constexpr std::string_view kHomePlace = ".ollama/models";
constexpr const char* kVariable = "OLLAMA_MODELS";

// Ollama drops the blanks around the variable, and then the quotes.
std::string as_ollama_reads(std::string_view value);

std::vector<Place> usual_places();

// OLLAMA_MODELS of each `ollama` process whose environment this user may read.
std::vector<Path> places_of_running_servers(const Path& proc_directory, const StopCondition& stop);

}  // namespace blobcheck::stores::ollama
