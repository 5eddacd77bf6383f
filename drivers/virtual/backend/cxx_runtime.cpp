// A wheel of torch runs on the system's libstdc++, which may be older than the compiler's. These are the
// symbols that g++ 13 and 14 would otherwise want from their own, so that g++ 11's library is enough.

#include <cxxabi.h>

#include <exception>
#include <string>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
#if _GLIBCXX_RELEASE >= 13 && !defined(__clang__)
// <iostream> names this only to demand a recent library. Nothing calls it.
__asm__(".hidden _ZSt21ios_base_library_initv\n.set _ZSt21ios_base_library_initv, 0");

#if _GLIBCXX_USE_CXX11_ABI
template void std::string::_M_replace_cold(char*, size_type, const char*, size_type, size_type);
#endif

extern "C" [[noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  if (exception != nullptr) __cxxabiv1::__cxa_begin_catch(exception);
  std::terminate();
}
#endif
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
