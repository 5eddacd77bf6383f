// Only symbols of CPython's stable ABI are used, and found by name, so one binary serves every version.
#include "runners/worker/interpreter.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <utility>

#include "runners/worker/heap.h"

namespace tunefork {

using Object = void*;
using CallMethod = Object(Object, const char*, const char*, ...);

Interpreter::Interpreter(std::string program, const std::string& library, std::string drivers)
    : program_(std::move(program)), drivers_(std::move(drivers)) {
  // Global, because extension modules expect the interpreter's symbols to be there already.
  if (!library.empty()) library_ = dlopen(library.c_str(), RTLD_NOW | RTLD_GLOBAL);
}

template <class Type>
Type* Interpreter::symbol(const char* name) const {
  void* address = dlsym(library_, name);
  if (address == nullptr) throw std::runtime_error(std::string("the stack's libpython has no ") + name);
  return reinterpret_cast<Type*>(address);
}

void* Interpreter::import_drivers() const {
  // Unlike the program, an embedded interpreter ignores PYTHONUTF8, and in the C locale would know only
  // ASCII.
  *symbol<int>("Py_UTF8Mode") = 1;
  // From the program's name CPython finds its prefix and any pyvenv.cfg, as if that program had been run.
  const wchar_t* name =
      symbol<wchar_t*(const char*, std::size_t*)>("Py_DecodeLocale")(program_.c_str(), nullptr);
  symbol<void(const wchar_t*)>("Py_SetProgramName")(name);
  symbol<void(int)>("Py_InitializeEx")(0);
  // As the program does. A rank that writes to a neighbour that has gone must raise, and not die.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  Object path = symbol<Object(const char*)>("PySys_GetObject")("path");
  symbol<CallMethod>("PyObject_CallMethod")(path, "insert", "is", 0, drivers_.c_str());
  return symbol<Object(const char*)>("PyImport_ImportModule")("tunefork_drivers.entry");
}

bool Interpreter::prepare(const std::string& greeting) {
  if (library_ == nullptr) {
    const pid_t child = fork();
    if (child == 0) become_program("prepare", greeting.c_str(), nullptr);
    int status = 1;
    waitpid(child, &status, 0);
    return status == 0;
  }
  Object entry = import_drivers();
  Object can_fork = entry == nullptr
                        ? nullptr
                        : symbol<CallMethod>("PyObject_CallMethod")(entry, "prepare", "s", greeting.c_str());
  if (can_fork == nullptr) {
    symbol<void()>("PyErr_Print")();
    return false;
  }
  if (symbol<int(Object)>("PyObject_IsTrue")(can_fork) == 1) {
    entry_ = entry;
    fill_gaps(symbol<void*(std::size_t)>("PyObject_Malloc"));
    use_huge_pages();
  }
  return true;
}

pid_t Interpreter::fork_child() const {
  if (entry_ == nullptr) return fork();
  symbol<void()>("PyOS_BeforeFork")();
  const pid_t child = fork();
  symbol<void()>(child == 0 ? "PyOS_AfterFork_Child" : "PyOS_AfterFork_Parent")();
  return child;
}

void Interpreter::run(const std::string& job, const std::string& trace) const {
  if (entry_ == nullptr) become_program("run", job.c_str(), trace.c_str());
  symbol<CallMethod>("PyObject_CallMethod")(entry_, "run", "ss", job.c_str(), trace.c_str());
  // The driver leaves by itself, so only its own failure gets here.
  symbol<void()>("PyErr_Print")();
  _exit(1);
}

void Interpreter::become_program(const char* verb, const char* first, const char* second) const {
  execl(program_.c_str(), program_.c_str(), drivers_.c_str(), verb, first, second, nullptr);
  std::perror(program_.c_str());
  _exit(127);
}

}  // namespace tunefork
