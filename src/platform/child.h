#pragma once

#include <memory>
#include <string>

#include "platform/file.h"
#include "platform/program.h"

namespace blobcheck::platform {

struct ChildPipe {
  File read_end;
  File write_end;
};

// What `run_program` needs of each system.
class Child {
 public:
  // Throws Error. `request` must outlive it.
  explicit Child(const ProgramRequest& request);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  // If it still runs, this kills it with all that it has started, and waits for its end.
  ~Child();

  // These never block. Each read gives a bounded piece of what is waiting.
  void feed_input();
  std::string read_output();
  std::string read_errors();
  // If so, it sets `end` and `status`.
  bool has_ended(ProgramResult& result);

 private:
  struct Handles;

  std::unique_ptr<Handles> handles_;
};

}  // namespace blobcheck::platform
