#include "platform/child.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/shell.h"
#include "platform/process.h"
#include "platform/windows/calls.h"

namespace blobcheck::platform {
namespace {

void check_spawn_step(BOOL succeeded) {
  const Code code = code_of_call(succeeded);
  check(Operation::open, {}, code);
}

ChildPipe make_child_pipe(std::size_t room) {
  HANDLE read_end = nullptr;
  HANDLE write_end = nullptr;
  check_spawn_step(CreatePipe(&read_end, &write_end, nullptr, static_cast<DWORD>(room)));
  return {adopt(read_end, {}), adopt(write_end, {})};
}

// The pipe has room for all of it, so nothing waits for the child to read.
File pipe_holding(const std::string& text) {
  ChildPipe made = make_child_pipe(text.size() + kMostProgramOutput);
  DWORD mode = PIPE_NOWAIT;
  SetNamedPipeHandleState(handle_of(made.write_end), &mode, nullptr, nullptr);
  if (DWORD written = 0; !text.empty()) {
    check_spawn_step(WriteFile(handle_of(made.write_end), text.data(),
                               static_cast<DWORD>(text.size()), &written, nullptr));
  }
  return std::move(made.read_end);
}

std::string read_what_waits(const ChildPipe& from) {
  DWORD count = 0;
  PeekNamedPipe(handle_of(from.read_end), nullptr, 0, nullptr, &count, nullptr);
  std::string piece(std::min<std::size_t>(count, kMostProgramOutput), '\0');
  if (!piece.empty()) {
    ReadFile(handle_of(from.read_end), piece.data(), static_cast<DWORD>(piece.size()), &count,
             nullptr);
    piece.resize(count);
  }
  return piece;
}

// Empty if there is none. Left to itself, CreateProcess would look in the working directory first.
std::wstring find_program(const std::string& name) {
  const std::wstring wide_name = widen(name);
  const std::wstring directories =
      widen(environment("PATH").value_or("")) + L';' +
      text_from([](wchar_t* room, DWORD size) { return GetSystemDirectoryW(room, size); });
  return text_from([&](wchar_t* room, DWORD size) {
    return SearchPathW(directories.c_str(), wide_name.c_str(), L".exe", size, room, nullptr);
  });
}

// It starts suspended, and inherits these three handles and no others.
PROCESS_INFORMATION spawn_child(const std::vector<std::string>& words,
                                std::array<HANDLE, 3> standard) {
  const std::wstring program = find_program(words.front());
  if (program.empty()) {
    throw Error(Operation::open, words.front(), error_of(ERROR_FILE_NOT_FOUND));
  }
  std::wstring line = L'"' + program + L'"';
  for (std::size_t i = 1; i < words.size(); ++i) {
    line += L' ' + widen(windows_argument(words[i]));
  }
  for (HANDLE handle : standard) {
    check_spawn_step(SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT));
  }
  SIZE_T size = 0;
  InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
  std::vector<char> room(size);
  auto* const list = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(room.data());
  check_spawn_step(InitializeProcThreadAttributeList(list, 1, 0, &size));
  const std::shared_ptr<void> deletes_list(list,
                                           [list](void*) { DeleteProcThreadAttributeList(list); });
  check_spawn_step(UpdateProcThreadAttribute(list, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                             standard.data(), sizeof standard, nullptr, nullptr));
  STARTUPINFOEXW startup{};
  startup.StartupInfo.cb = sizeof startup;
  startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
  startup.StartupInfo.hStdInput = standard[0];
  startup.StartupInfo.hStdOutput = standard[1];
  startup.StartupInfo.hStdError = standard[2];
  startup.lpAttributeList = list;
  PROCESS_INFORMATION started{};
  check_spawn_step(
      CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE,
                     EXTENDED_STARTUPINFO_PRESENT | CREATE_SUSPENDED | CREATE_NO_WINDOW, nullptr,
                     nullptr, &startup.StartupInfo, &started));
  return started;
}

}  // namespace

bool can_find_program(const std::string& name) {
  return !find_program(name).empty();
}

struct Child::Handles {
  ChildPipe output = make_child_pipe(kMostProgramOutput);
  ChildPipe errors = make_child_pipe(kMostProgramOutput);
  File job = adopt(CreateJobObjectW(nullptr, nullptr), {});  // Holds all that it starts.
  File process = adopt(nullptr, {});
  bool has_ended = false;
};

Child::Child(const ProgramRequest& request) : handles_(std::make_unique<Handles>()) {
  const File input = pipe_holding(request.input);
  const PROCESS_INFORMATION started =
      spawn_child(request.words, {handle_of(input), handle_of(handles_->output.write_end),
                                  handle_of(handles_->errors.write_end)});
  handles_->process = adopt(started.hProcess, {});
  const File thread = adopt(started.hThread, {});
  AssignProcessToJobObject(handle_of(handles_->job), started.hProcess);
  ResumeThread(started.hThread);
}

Child::~Child() {
  if (!handles_->has_ended) {
    TerminateJobObject(handle_of(handles_->job), 1);
    TerminateProcess(handle_of(handles_->process), 1);  // It may have been refused the job.
    WaitForSingleObject(handle_of(handles_->process), INFINITE);
  }
}

// `pipe_holding` has given it all.
void Child::feed_input() {}

std::string Child::read_output() {
  return read_what_waits(handles_->output);
}

std::string Child::read_errors() {
  return read_what_waits(handles_->errors);
}

bool Child::has_ended(ProgramResult& result) {
  if (WaitForSingleObject(handle_of(handles_->process), 0) != WAIT_OBJECT_0) {
    return false;
  }
  DWORD status = 1;
  GetExitCodeProcess(handle_of(handles_->process), &status);
  result.end = ProgramResult::End::exited;
  result.status = status;
  return handles_->has_ended = true;
}

}  // namespace blobcheck::platform
