// The stack's CPython, with the drivers loaded.
#pragma once

#include <sys/types.h>

#include <string>

namespace tunefork {

class Interpreter {
 public:
  // `library` is the stack's libpython. If it is empty or does not load, `program` is run for every call.
  Interpreter(std::string program, const std::string& library, std::string drivers);

  // Imports the libraries under test and has the greeting written to that file. False if they do not import.
  bool prepare(const std::string& greeting);

  // As fork(), keeping the interpreter sound on both sides.
  pid_t fork_child() const;

  // For a child: runs the Job file, writes the Trace file and exits.
  [[noreturn]] void run(const std::string& job, const std::string& trace) const;

 private:
  template <class Type>
  Type* symbol(const char* name) const;
  void* import_drivers() const;
  [[noreturn]] void become_program(const char* verb, const char* first, const char* second) const;

  std::string program_;
  std::string drivers_;
  void* library_ = nullptr;
  void* entry_ = nullptr;  // the drivers' entry module, while it is safe to fork
};

}  // namespace tunefork
