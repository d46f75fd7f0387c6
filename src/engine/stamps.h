#pragma once

#include <memory>
#include <string>

#include "engine/job.h"

// What one run takes over from earlier ones, and leaves for later ones. Only a quick run takes a
// stamp's word; any other uses it for the order of its work alone.
namespace blobcheck::engine {

// Loads the task's stamp. True if the file is unchanged, which is then the task's outcome.
bool recall(Task& task, const Context& context);

// Sets up the reading of a task, from its checkpoints and from unfinished work.
std::shared_ptr<Job> begin_job(Task& task, const Path& root, const Context& context);

// Writes, or erases, the stamp of a job that has been judged.
void remember(Job& job, const Context& context);

bool was_damaged(const Task& task);
// The outcome of such a task if time does not allow it, which keeps that damage in the report.
Outcome recall_damage(const Task& task, const Context& context);

// Whether the task must be read before others, because it failed last time and the report would
// otherwise not say so.
bool is_urgent(const Task& task, const Context& context);

}  // namespace blobcheck::engine
