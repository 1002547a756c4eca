#include "base/errors.h"

#include <cerrno>
#include <cstring>
#include <exception>

namespace splox {

void Fail(std::string_view message) {
  kj::throwFatalException(kj::Exception(kj::Exception::Type::FAILED, __FILE__, __LINE__,
                                        kj::heapString(message.data(), message.size())));
}

void FailForNow(std::string_view message) {
  kj::throwFatalException(kj::Exception(kj::Exception::Type::OVERLOADED, __FILE__, __LINE__,
                                        kj::heapString(message.data(), message.size())));
}

void FailWithErrno(std::string_view action, std::string_view subject) {
  const char* reason = strerror(errno);
  std::string message = "cannot ";
  message.append(action).append(subject.empty() ? "" : " ").append(subject);
  Fail(message.append(": ").append(reason));
}

std::string CurrentFailure() {
  try {
    throw;
  } catch (const kj::Exception& exception) {
    return exception.getDescription().cStr();
  } catch (const std::exception& exception) {
    return exception.what();
  }
}

}  // namespace splox
