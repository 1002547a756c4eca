// Helpers that throw an error with a readable message, check a system call's result, and describe a
// caught exception.
#pragma once

#include <kj/exception.h>
#include <kj/io.h>

#include <string>
#include <string_view>

namespace splox {

using Fd = kj::AutoCloseFd;

// Throws a kj::Exception whose description is `message`, which reaches the user unchanged.
[[noreturn]] void Fail(std::string_view message);

// Like Fail, for a request that may succeed later or on another node. The exception's type is
// `overloaded`.
[[noreturn]] void FailForNow(std::string_view message);

// Fails with "cannot ACTION SUBJECT: " and the text of errno.
[[noreturn]] void FailWithErrno(std::string_view action, std::string_view subject = {});

template <typename Result>
Result Check(Result result, std::string_view action, std::string_view subject = {}) {
  if (result < 0) FailWithErrno(action, subject);
  return result;
}

inline Fd CheckFd(long result, std::string_view action, std::string_view subject = {}) {
  return Fd(static_cast<int>(Check(result, action, subject)));
}

// Describes the exception that is being handled.
std::string CurrentFailure();

}  // namespace splox
